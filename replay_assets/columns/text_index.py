"""Coding millions of IDs as integers, so that joins become array look-ups."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import numpy.typing as npt
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.columns.arrays import Ints, Mask, take_or_null, text_bytes, to_mask, to_text
from replay_assets.columns.parallel import SLICE_ROWS, by_slices, slices
from replay_assets.columns.rows import flag_rows, follow, holds_at, only_where

Hashes: TypeAlias = npt.NDArray[np.uint64]

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HASHED_BYTES = 32
_SLOTS_FOR_EACH_OF_FEW = 64
_TAKEN = -2


class TextIndex:
    """Maps each distinct text to the first row that holds it: its code. A null or an absent text has the code -1.

    A table of slots settles most texts with array operations in threads, which Arrow's own hash table cannot use.
    Every match is confirmed on the text itself. Texts that lost their slot go to a smaller table, or to Arrow.
    """

    def __init__(self, texts: pa.Array, level: int = 0) -> None:
        self._texts, self._slots = texts, _Slots(3 * len(texts), level)
        self._owners = np.full(self._slots.count, -1, np.int32)
        slots = self._slots.of_all(texts)
        # Backwards, so that the first to claim a slot is the last to write it.
        for rows in reversed(list(slices(len(texts)))):
            valid = np.flatnonzero(to_mask(texts[rows].is_valid()))[::-1] + rows.start
            self._owners.put(slots.take(valid), valid.astype(np.int32))
        self.codes: Ints = by_slices(lambda rows: self._own(rows, slots[rows]), len(texts), np.int32)
        self._crowded_out = np.flatnonzero(self.codes == _TAKEN)
        crowded = texts.take(self._crowded_out)
        is_many = SLICE_ROWS < len(crowded) < len(texts) // 2
        self._rest = TextIndex(crowded, level + 1) if is_many else _ArrowIndex(crowded)
        self.codes[self._crowded_out] = self._crowded_out[self._rest.codes]

    def find(self, needles: pa.Array) -> Ints:
        def probe(rows: slice) -> Ints:
            codes, valid = np.full(rows.stop - rows.start, -1, np.int32), to_mask(needles[rows].is_valid())
            present = needles[rows] if valid.all() else needles[rows].drop_null()
            codes[np.flatnonzero(valid)] = self._confirm(present, self._owners.take(self._slots.of(present)))
            return codes

        codes: Ints = by_slices(probe, len(needles), np.int32)
        open_rows = np.flatnonzero(codes == _TAKEN)
        codes[open_rows] = follow(self._crowded_out, self._rest.find(needles.take(open_rows)))
        return codes

    def _own(self, rows: slice, slots: Ints) -> Ints:
        owners = self._owners.take(slots)
        shared = np.flatnonzero(owners != np.arange(rows.start, rows.stop, dtype=np.int32))
        owners[shared] = self._confirm(self._texts[rows].take(shared), owners[shared])
        return owners

    def _confirm(self, needles: pa.Array, owners: Ints) -> Ints:
        """The owner where it holds the needle, _TAKEN where it holds another text, else -1."""
        same = pc.equal(needles, take_or_null(self._texts, owners))
        return only_where(to_mask(same), owners) - to_mask(pc.invert(same))


class _Slots:
    """Spreads texts over at least so many slots, and in another way at each level."""

    def __init__(self, at_least: int, level: int = 0) -> None:
        self._bits, self._mixer = min(max(at_least, 2).bit_length(), 30), np.uint64(pow(int(_MIXER), level + 1, 2**64))
        self.count = 1 << self._bits

    def of(self, texts: pa.Array) -> Ints:
        hashes = _hash_tails(texts) * self._mixer
        return (hashes >> np.uint64(64 - self._bits)).view(np.int64)

    def of_all(self, texts: pa.Array) -> Ints:
        return by_slices(lambda rows: self.of(texts[rows]), len(texts), np.int32)


class _ArrowIndex:
    def __init__(self, texts: pa.Array) -> None:
        self._texts = texts
        self.codes = self.find(texts)

    def find(self, needles: pa.Array) -> Ints:
        codes: Ints = pc.index_in(needles, self._texts, skip_nulls=True).fill_null(-1).to_numpy()
        return codes


def is_among(ids: pd.Series, others: pd.Series) -> Mask:
    """pandas' `isin` would make a Python string of each of the others."""
    index = TextIndex(to_text(ids))
    return holds_at(flag_rows(index.find(to_text(others)), len(ids)), index.codes)


def possibly_among(texts: pa.Array, few: pa.Array) -> Ints:
    """Every row whose text is one of the few, and by chance some more. It needs no index of the many."""
    slots = _Slots(_SLOTS_FOR_EACH_OF_FEW * len(few))
    is_wanted = flag_rows(slots.of_all(few), slots.count)
    return np.flatnonzero(by_slices(lambda rows: is_wanted.take(slots.of(texts[rows])), len(texts), bool))


def possibly_repeated(texts: pa.Array) -> Ints:
    """Every row whose text another row has too, and by chance a few more. One sort, so cheaper than an index."""
    is_valid = to_mask(texts.is_valid())

    def hashed(rows: slice) -> Hashes:
        return np.where(is_valid[rows], _hash_tails(texts[rows]), np.arange(rows.start, rows.stop, dtype=np.uint64))

    rows = _sharing_a_hash(hashed, len(texts))
    return rows[is_valid[rows]]


def possibly_alike(frame: pd.DataFrame) -> Ints:
    """The same for rows of texts, labels and integers."""

    def hashed(rows: slice) -> Hashes:
        hashes = np.zeros(rows.stop - rows.start, np.uint64)
        for column in columns:
            own = _hash_tails(column[rows].fill_null("")) if isinstance(column, pa.Array) else column[rows]
            hashes = (hashes ^ hashes >> np.uint64(32) ^ own.astype(np.uint64)) * _MIXER
        return hashes

    columns = [
        cells.array.codes if cells.dtype == "category" else to_text(cells) if cells.dtype == "str" else cells.to_numpy()
        for _, cells in frame.items()
    ]
    return _sharing_a_hash(hashed, len(frame))


def _sharing_a_hash(hashed: Callable[[slice], Hashes], count: int) -> Ints:
    """Each row's number takes the place of its hash's lowest bits, since sorting is much faster than `argsort`."""
    row_bits = np.uint64((1 << count.bit_length()) - 1)

    def keys_of(rows: slice) -> Hashes:
        keys = hashed(rows) * _MIXER
        keys &= ~row_bits
        keys |= np.arange(rows.start, rows.stop, dtype=np.uint64)
        return keys

    keys = by_slices(keys_of, count, np.uint64)
    keys.sort()
    earlier, later = keys[:-1], keys[1:]
    again = np.flatnonzero(by_slices(lambda rows: earlier[rows] ^ later[rows] <= row_bits, len(later), bool))
    return np.flatnonzero(flag_rows((keys[np.concatenate([again, again + 1])] & row_bits).view(np.int64), count))


def _hash_tails(texts: pa.Array) -> Hashes:
    """Hash each text's last bytes, where IDs differ, eight at a time."""
    data, bounds = text_bytes(texts)
    ends, lengths = bounds[1:], np.diff(bounds)
    padded = np.concatenate([np.zeros(_HASHED_BYTES, np.uint8), data])
    word_at = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    hashes = np.zeros(len(texts), np.uint64)
    shortest, longest = lengths.min(initial=_HASHED_BYTES), lengths.max(initial=0)
    # Front to back, so that a word wholly before a short text leaves its hash at 0 whatever its neighbours are.
    for reach in range(min(-(-longest // 8) * 8, _HASHED_BYTES), 0, -8):
        from_reach = word_at[_HASHED_BYTES - reach :]
        words = from_reach[longest::longest] if shortest == longest else from_reach[ends]
        if shortest < reach:
            words = words[: len(texts)] >> (8 * np.maximum(reach - lengths, 0)).view(np.uint64)
        hashes ^= words[: len(texts)]
        hashes *= _MIXER
        hashes ^= hashes >> np.uint64(32)
    return hashes
