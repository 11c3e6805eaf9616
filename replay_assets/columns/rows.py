"""Relations between rows, as arrays of row numbers in which -1 means none."""

from functools import partial
from typing import Any

import numpy as np
import numpy.typing as npt

from replay_assets.columns.arrays import Ints, Mask
from replay_assets.columns.parallel import by_slices, slices


def follow(values: Ints, rows: Ints) -> Ints:
    """`values[rows]`, where the row -1 gives -1."""
    if not len(values):
        return np.full(len(rows), -1, values.dtype)
    return by_slices(lambda part: only_where(rows[part] >= 0, _at(values, rows[part])), len(rows), values.dtype)


def only_where(holds: Mask, rows: Ints) -> Ints:
    """-1 elsewhere. `np.where` would branch on each row."""
    kept: Ints = rows | (holds.view(np.int8) - np.int8(1))
    return kept


def holds_at(flags: Mask, rows: Ints) -> Mask:
    """`flags[rows]`, where the row -1 gives false."""
    if not len(flags):
        return np.zeros(len(rows), bool)
    return by_slices(lambda part: _at(flags, rows[part]) & (rows[part] >= 0), len(rows), bool)


def _at(values: npt.NDArray[Any], rows: Ints) -> npt.NDArray[Any]:
    """The row -1 gives any value. A negative row would make NumPy branch, which takes three times as long."""
    return values.take(np.maximum(rows, 0, dtype=np.intp), mode="wrap")


def flag_rows(rows: Ints, count: int) -> Mask:
    """Which of `count` rows are named."""
    flags = np.zeros(count + 1, bool)
    for part in slices(len(rows)):
        flags[np.add(rows[part], 1, dtype=np.intp)] = True
    return flags[1:]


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
    tops = by_slices(partial(_parent_or_self, parents), len(parents), parents.dtype)
    climbing = np.flatnonzero(holds_at(parents >= 0, parents))
    for _ in range(len(parents).bit_length() + 1):
        tops[climbing] = higher = tops[tops[climbing]]
        climbing = climbing.compress(parents[higher] >= 0)
    tops[climbing] = -1
    return tops


def _parent_or_self(parents: Ints, part: slice) -> Ints:
    return np.maximum(parents[part], only_where(parents[part] < 0, np.arange(part.start, part.stop, dtype=np.int32)))
