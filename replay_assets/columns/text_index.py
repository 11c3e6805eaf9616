"""Coding millions of IDs as integers, so that joins become array look-ups."""

from typing import TypeAlias

import numpy as np
import numpy.typing as npt
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.columns.arrays import Ints, Mask, take_or_null, text_bytes, to_mask, to_text
from replay_assets.columns.parallel import SLICE_ROWS, map_slices
from replay_assets.columns.rows import flag_rows, follow, holds_at

Hashes: TypeAlias = npt.NDArray[np.uint64]

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HASHED_BYTES = 32
_TAKEN = -2


class TextIndex:
    """Maps each distinct text to one of the rows that hold it: its code. A null or an absent text has the code -1.

    A table of slots settles most texts with array operations in threads, which Arrow's own hash table cannot use.
    Every match is confirmed on the text itself. Texts that lost their slot go to a smaller table, or to Arrow.
    """

    def __init__(self, texts: pa.Array, level: int = 0) -> None:
        self._texts, self._mixer = texts, np.uint64(pow(int(_MIXER), level + 1, 2**64))
        self._slot_bits = min(max(3 * len(texts), 2).bit_length(), 30)
        self._owners = np.full(1 << self._slot_bits, -1, np.int32)

        def claim(rows: slice) -> Ints:
            slots, valid = self._slots(texts[rows]), np.flatnonzero(to_mask(texts[rows].is_valid()))
            # Threads may race for a slot; any winner will do, as a code is only ever compared.
            self._owners.put(slots[valid], (valid + rows.start).astype(np.int32))
            return slots

        slots = np.concatenate(list(map_slices(claim, len(texts))))
        self.codes: Ints = np.concatenate(list(map_slices(lambda rows: self._own(rows, slots[rows]), len(texts))))
        self._crowded_out = np.flatnonzero(self.codes == _TAKEN)
        crowded = texts.take(self._crowded_out)
        is_many = SLICE_ROWS < len(crowded) < len(texts) // 2
        self._rest = TextIndex(crowded, level + 1) if is_many else _ArrowIndex(crowded)
        self.codes[self._crowded_out] = self._crowded_out[self._rest.codes]

    def find(self, needles: pa.Array) -> Ints:
        def probe(rows: slice) -> Ints:
            codes, valid = np.full(rows.stop - rows.start, -1, np.int32), to_mask(needles[rows].is_valid())
            present = needles[rows] if valid.all() else needles[rows].drop_null()
            codes[valid] = self._confirm(present, self._owners.take(self._slots(present)))
            return codes

        codes: Ints = np.concatenate(list(map_slices(probe, len(needles))))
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
        return np.where(to_mask(same), owners, -1 - to_mask(same.is_valid()).view(np.int8))

    def _slots(self, texts: pa.Array) -> Ints:
        hashes = _hash_tails(texts) * self._mixer
        return (hashes >> np.uint64(64 - self._slot_bits)).astype(np.int32)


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


def possibly_repeated(texts: pa.Array) -> Ints:
    """Every row whose text another row has too, and by chance a few more. One sort, so cheaper than an index."""
    hashes = np.concatenate(list(map_slices(lambda rows: _hash_tails(texts[rows].drop_null()), len(texts))))
    return np.flatnonzero(to_mask(texts.is_valid()))[_sharing_a_hash(hashes)]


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
    return _sharing_a_hash(np.concatenate(list(map_slices(hashed, len(frame)))))


def _sharing_a_hash(hashes: Hashes) -> Ints:
    """Each row's number takes the place of its hash's lowest bits, since sorting is much faster than `argsort`."""
    bits = np.uint64(len(hashes).bit_length())
    keys = (hashes * _MIXER) >> bits << bits | np.arange(len(hashes), dtype=np.uint64)
    keys.sort()
    again = np.flatnonzero((keys[1:] ^ keys[:-1]) >> bits == 0)
    rows = keys[np.concatenate([again, again + 1])] & (np.uint64(1) << bits) - np.uint64(1)
    return np.flatnonzero(flag_rows(rows.astype(np.int64), len(hashes)))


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
