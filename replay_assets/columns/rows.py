"""Relations between rows, as arrays of row numbers in which -1 means none."""

from typing import Any

import numpy as np
import numpy.typing as npt

from replay_assets.columns.arrays import Ints, Mask, look_up
from replay_assets.columns.parallel import slices


def follow(values: Ints, rows: Ints) -> Ints:
    """`values[rows]`, where the row -1 gives -1."""
    if not len(values):
        return np.full(len(rows), -1, values.dtype)
    return only_where(rows >= 0, look_up(values, rows))


def only_where(holds: Mask, rows: Ints) -> Ints:
    """-1 elsewhere. `np.where` would branch on each row."""
    kept: Ints = rows | (holds.view(np.int8) - np.int8(1))
    return kept


def holds_at(flags: Mask, rows: Ints) -> Mask:
    """`flags[rows]`, where the row -1 gives false."""
    return look_up(flags, rows) & (rows >= 0) if len(flags) else np.zeros(len(rows), bool)


def flag_rows(rows: Ints, count: int) -> Mask:
    """Which of `count` rows are named."""
    flags = np.zeros(count + 1, bool)
    for part in slices(len(rows)):
        flags[rows[part].astype(np.intp)] = True
    return flags[:-1]


def rows_of(needles: Ints, ascending: Ints) -> Ints:
    """Where each needle stands in a sorted array of distinct values."""
    if not len(ascending):
        return np.full(len(needles), -1, np.int32)
    # Without gaps the first guess is right, which saves a binary search per row.
    rows: Ints = np.clip(needles - ascending[0], 0, len(ascending) - 1).astype(np.int32)
    missed = np.flatnonzero(ascending[rows] != needles)
    searched = np.searchsorted(ascending, needles[missed]).clip(max=len(ascending) - 1)
    rows[missed] = np.where(ascending[searched] == needles[missed], searched, -1)
    return rows


def group_starts(*sorted_keys: npt.NDArray[Any]) -> Mask:
    """Which rows differ from the one before them in any key."""
    starts = np.zeros(len(sorted_keys[0]), bool)
    starts[:1] = True
    for key in sorted_keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


def sharing_a_key(keys: Ints) -> Ints:
    """The rows whose key another row has too. They are usually few. A negative key is none."""
    ascending = np.sort(keys, kind="stable")
    again = ascending[1:][ascending[1:] == ascending[:-1]]
    shared = again[group_starts(again) & (again >= 0)]
    rows = np.flatnonzero((keys >= shared[0]) & (keys <= shared[-1])) if len(shared) else shared
    return rows[rows_of(keys[rows], shared) >= 0]


def roots(parents: Ints) -> Ints:
    """The top of each row's chain of parents, in log(length) passes; -1 for a row that leads into a cycle."""
    tops, climbing = np.arange(len(parents), dtype=parents.dtype), np.flatnonzero(parents >= 0)
    tops[climbing] = parents[climbing]
    for _ in range(len(parents).bit_length() + 1):
        climbing = climbing[parents[tops[climbing]] >= 0]
        tops[climbing] = tops[tops[climbing]]
    tops[climbing] = -1
    return tops
