"""Whole numbers that stand for a signal, or for any other combination of columns."""

import numpy as np
import pandas as pd

from replay_assets.columns.arrays import Ints, Mask
from replay_assets.columns.rows import group_starts
from replay_assets.model.sides import signs


def codes(labels: pd.Series) -> Ints:
    found: Ints = labels.cat.codes.to_numpy()
    return found


def times(messages: pd.DataFrame) -> Ints:
    return messages["sent_at"].to_numpy().view(np.int64)


def offsets(frame: pd.DataFrame, column: str = "offset") -> Ints:
    """0 where there is none."""
    found: Ints = frame[column].to_numpy(np.int64, na_value=0)
    return found


def has(frame: pd.DataFrame, column: str) -> Mask:
    return frame[column].notna().to_numpy()


def optional(numbers: Ints, known: Mask) -> pd.Series:
    """An INTEGER column."""
    values = numbers.astype(np.int64, copy=False)
    return pd.Series(values if known.all() else pd.arrays.IntegerArray(values, ~known), copy=False)


def signal_keys(*frames: pd.DataFrame) -> list[Ints]:
    """For each frame's rows, a number that rises with the stream's name and then the offset; -1 without an offset."""
    numbers = [offsets(frame) for frame in frames]
    names = pd.Index(sorted({name for frame in frames for name in frame["stream"].cat.categories}), dtype="str")
    low = min(int(each.min(initial=0)) for each in numbers)
    span = max(int(each.max(initial=0)) for each in numbers) - low + 1
    if span * (len(names) + 1) >= 2**63:
        distinct = np.unique(np.concatenate(numbers))
        numbers, low, span = [np.searchsorted(distinct, each) for each in numbers], 0, len(distinct)

    def keys_of(frame: pd.DataFrame, keys: Ints) -> Ints:
        if len(names) or low:
            ranks = np.append(names.get_indexer(frame["stream"].cat.categories) + 1, 0)
            keys = keys - low + (ranks * span)[codes(frame["stream"])]
        return np.where(has(frame, "offset"), keys, -1) if frame["offset"].hasnans else keys

    return list(map(keys_of, frames, numbers))


def numbered(*columns: Ints | Mask) -> Ints:
    """Number the distinct rows from 0, in the order in which they first appear."""
    numbers: Ints = np.zeros(len(columns[0]), np.int64)
    # The columns are the digits of one number, for as long as that fits.
    span = 1
    for column in columns if len(numbers) else ():
        low, high = int(column.min()), int(column.max())
        digits = column.astype(np.int64) - low if high - low < len(numbers) else pd.factorize(column)[0]
        if span * (base := int(digits.max()) + 1) >= 2**63:
            numbers, span = pd.factorize(numbers)[0], len(numbers)
        numbers, span = numbers * base + digits, span * base
    in_order: Ints = pd.factorize(numbers)[0]
    return in_order


def first_alike(numbers: Ints) -> Ints:
    """For each row of `numbered`, the first row with its number."""
    return np.flatnonzero(group_starts(np.maximum.accumulate(numbers)))[numbers]


def previous_alike(numbers: Ints) -> Ints:
    """For each row, the nearest earlier row with its number, or -1."""
    order = np.argsort(numbers, kind="stable")
    again = np.flatnonzero(~group_starts(numbers[order]))
    previous = np.full(len(numbers), -1)
    previous[order[again]] = order[again - 1]
    return previous


def kinds(messages: pd.DataFrame) -> Ints:
    """Equal for messages of one type, instrument and side, however the side is spelled."""
    sign = signs(messages["side"])
    unknown_side = np.where(sign == 0, codes(messages["side"]), -1)
    return numbered(*(codes(messages[name]) for name in ("msg_type", "symbol", "instrument")), sign, unknown_side)
