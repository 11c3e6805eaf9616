"""Operations on the columns of a log."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from replay_assets.columns.arrays import Mask, labels, to_text
from replay_assets.columns.rows import flag_rows, holds_at
from replay_assets.columns.text_index import TextIndex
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


def is_among(ids: pd.Series, others: pd.Series) -> Mask:
    """pandas' `isin` would make a Python string of each of the others."""
    index = TextIndex(to_text(ids))
    return holds_at(flag_rows(index.find(to_text(others)), len(ids)), index.codes)
