"""Look-ups on integer columns, which is what the importer turns every field into."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import pandas as pd

from replay_assets.columns.arrays import Ints, Mask
from replay_assets.columns.rows import last_by

# An absent value, and the result of a look-up that finds no row.
NONE = -1


@dataclass(frozen=True)
class Columns:
    """A dataclass of equally long arrays, whose rows can be selected together."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, rows: Ints | Mask) -> Self:
        chosen = np.flatnonzero(rows) if rows.dtype == bool else rows
        if len(chosen) == len(self) and (chosen == np.arange(len(self))).all():
            return self
        return replace(self, **{field.name: getattr(self, field.name).take(chosen) for field in fields(self)})


def count(flags: Mask) -> int:
    return int(np.count_nonzero(flags))


def either(first: Ints, second: Ints) -> Ints:
    return np.where(first == NONE, second, first)


def combine(*columns: Ints | Mask) -> Ints:
    """Number the distinct rows from 0, in the order in which they first appear."""
    key = np.zeros(len(columns[0]), dtype=np.int64)
    span = 1
    for column in columns:
        low, high = int(column.min(initial=0)), int(column.max(initial=0))
        if high - low >= 2**31:
            column, low, high = pd.factorize(column)[0], 0, len(column)
        if span * (high - low + 1) >= 2**62:
            key, span = pd.factorize(key)[0], len(key)
        key = key * (high - low + 1) + column - low
        span *= high - low + 1
    return pd.factorize(key)[0]


def previous_equal(key: Ints) -> Ints:
    """For each row, the nearest earlier row with its key."""
    order = np.argsort(key, kind="stable")
    repeats = np.flatnonzero(np.diff(key[order]) == 0)
    previous = np.full(len(key), NONE)
    previous[order[repeats + 1]] = order[repeats]
    return previous


def last_row(key: Ints, among: Mask, length: int) -> Ints:
    """For each key below `length`, the last row that has it."""
    rows = np.flatnonzero(among & (key != NONE))
    return last_by(key[rows], rows, length).astype(np.int64)


def first_row(key: Ints, among: Mask, length: int) -> Ints:
    """For each key below `length`, the first row that has it."""
    from_the_end = last_row(key[::-1], among[::-1], length)
    return np.where(from_the_end == NONE, NONE, len(key) - 1 - from_the_end)


def first_equal(key: Ints) -> Ints:
    """For each row, the first row with its key. The keys come from `combine`."""
    return first_row(key, key != NONE, len(key))[key]


def latest(keys: Ints, among: Mask, wanted: Ints, up_to: Ints) -> Ints:
    """For each wanted key, the last row that has it, not after the row `up_to`."""
    rows = np.flatnonzero(among & (keys != NONE))
    if not len(rows):
        return np.full(len(wanted), NONE)
    span = np.int64(len(keys) + 1)
    held = np.sort(keys[rows] * span + rows)
    found = np.searchsorted(held, wanted * span + up_to, side="right") - 1
    key, row = np.divmod(held[found], span)
    return np.where((found >= 0) & (key == wanted), row, NONE)


def shared_keys(left: list[Ints], right: list[Ints]) -> tuple[Ints, Ints]:
    """`combine` over two tables, so that equal rows get the same number in both."""
    key = combine(*(np.concatenate(pair) for pair in zip(left, right, strict=True)))
    return key[: len(left[0])], key[len(left[0]) :]


def last_true(flags: Mask) -> Ints:
    """For each row, the nearest flagged row at or before it."""
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags)), NONE))


def next_true(flags: Mask) -> Ints:
    """For each row, the nearest flagged row at or after it."""
    from_the_end = last_true(flags[::-1])[::-1]
    return np.where(from_the_end == NONE, NONE, len(flags) - 1 - from_the_end)


def rows_among(kept: Mask) -> Ints:
    """The number that each row has once the others are dropped."""
    return np.where(kept, np.cumsum(kept) - 1, NONE)


def running_max(values: Ints, starts: Mask) -> Ints:
    """The highest value so far, starting afresh at each flagged row."""
    return pd.Series(values).groupby(np.cumsum(starts)).cummax().to_numpy()
