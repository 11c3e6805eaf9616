"""Buy and sell, however they are written."""

import numpy as np
import pandas as pd

from replay_assets.columns.arrays import Ints

_PAIRS = (("buy", "sell"), ("b", "s"), ("1", "2"), ("매수", "매도"), ("buy", "sell_short"), ("1", "5"), ("1", "6"))
_SIGNS = {buy: 1 for buy, _ in _PAIRS} | {sell: -1 for _, sell in _PAIRS}
_OPPOSITES = dict(reversed(_PAIRS)) | {sell: buy for buy, sell in _PAIRS}


def signs(sides: pd.Series) -> Ints:
    """1 for a buy, -1 for a sell, 0 for a side that we do not recognise."""
    coded = sides.astype("category").cat
    found: Ints = np.array([*(_SIGNS.get(side.lower(), 0) for side in coded.categories), 0], np.int8)[coded.codes]
    return found


def opposite(sides: pd.Series) -> pd.Series:
    """The other side in the same spelling and letter case; missing for a side that we do not recognise."""
    return sides.astype("str").map({side: _opposite(side) for side in sides.dropna().unique()}).astype("str")


def _opposite(side: str) -> str | None:
    other = _OPPOSITES.get(side.lower())
    if other is None or side.islower():
        return other
    return other.upper() if side.isupper() else other.capitalize()
