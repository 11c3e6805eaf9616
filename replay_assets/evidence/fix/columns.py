"""Operations on the columns of a log."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from replay_assets.columns.arrays import labels
from replay_assets.evidence.fix.tags import UNREADABLE


def relabelled(column: pd.Series, rename: Mapping[str, str] | Callable[[str], str | None]) -> pd.Series:
    """Labels that a mapping lacks stay as they are."""
    old = column.cat.categories
    codes, new = pd.factorize(pd.Series([rename(each) if callable(rename) else rename.get(each, each) for each in old]))
    return labels(np.append(codes, -1)[column.cat.codes], list(new)).set_axis(column.index)


def readable(amounts: pd.Series, *placeholders: str) -> pd.Series:
    unusable = amounts.cat.categories.intersection([UNREADABLE, *placeholders])
    return amounts.cat.remove_categories(unusable) if len(unusable) else amounts


def quantities(amounts: pd.Series, *placeholders: str) -> pd.Series:
    names = amounts.cat.categories
    return readable(amounts, *placeholders, *names[names.str.startswith("-")])
