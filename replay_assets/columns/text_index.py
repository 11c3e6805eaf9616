"""Coding millions of IDs as integers, so that joins become array look-ups."""

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.columns.arrays import Ints, text_bytes, to_mask
from replay_assets.columns.parallel import map_slices

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HASHED_WORDS = 4


class TextIndex:
    """Maps each distinct text to one of the rows that hold it: its code. A null or an absent text has the code -1.

    A table of slots settles most texts with array operations in threads, which Arrow's own hash table cannot use.
    Every match is confirmed on the text itself; Arrow takes the texts that lost their slot to another.
    """

    def __init__(self, texts: pa.Array) -> None:
        self._texts = texts
        self._slot_bits = max(4 * len(texts), 2).bit_length()
        self._owners = np.zeros(1 << self._slot_bits, np.int32)  # row + 1
        slots = np.concatenate(list(map_slices(lambda rows: self._slots(texts[rows]), len(texts))))
        valid = to_mask(texts.is_valid())
        self._owners[slots[valid]] = np.flatnonzero(valid) + 1
        self.codes: Ints = np.concatenate(list(map_slices(lambda rows: self._own(rows, slots[rows]), len(texts))))
        self._crowded_out = np.flatnonzero(self.codes == -2)
        self._settle(self.codes, texts)

    def find(self, needles: pa.Array) -> Ints:
        def probe(rows: slice) -> Ints:
            return self._confirm(needles[rows], self._owners[self._slots(needles[rows])] - 1)

        return self._settle(np.concatenate(list(map_slices(probe, len(needles)))), needles)

    def _own(self, rows: slice, slots: Ints) -> Ints:
        owners = self._owners[slots] - 1
        shared = np.flatnonzero(owners != np.arange(rows.start, rows.stop))
        owners[shared] = self._confirm(self._texts[rows].take(shared), owners[shared])
        return owners

    def _confirm(self, needles: pa.Array, owners: Ints) -> Ints:
        """The owner where it holds the needle, -2 where it holds another text, else -1."""
        same = pc.equal(needles, self._texts.take(pa.array(owners, mask=owners < 0)))
        return np.where(to_mask(same), owners, np.where(to_mask(same.is_valid()), np.int32(-2), np.int32(-1)))

    def _settle(self, codes: Ints, needles: pa.Array) -> Ints:
        open_rows = np.flatnonzero(codes == -2)
        found = pc.index_in(needles.take(open_rows), self._texts.take(self._crowded_out)).fill_null(-1)
        codes[open_rows] = np.append(self._crowded_out, -1)[found.to_numpy()]
        return codes

    def _slots(self, texts: pa.Array) -> Ints:
        return (_hash_tails(texts) >> np.uint64(64 - self._slot_bits)).astype(np.int32)


def _hash_tails(texts: pa.Array) -> npt.NDArray[np.uint64]:
    """Hash each text's last 32 bytes, where IDs differ, eight at a time."""
    data, bounds = text_bytes(texts)
    ends, lengths = bounds[1:], np.diff(bounds)
    padding = 8 * _HASHED_WORDS
    padded = np.concatenate([np.zeros(padding, np.uint8), data])
    word_at = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    hashes = np.zeros(len(texts), np.uint64)
    shortest, longest = lengths.min(initial=padding), lengths.max(initial=0)
    # Front to back, so that a word wholly before a short text leaves its hash at 0 whatever its neighbours are.
    for reach in range(min(-(-longest // 8) * 8, padding), 0, -8):
        words = word_at[ends + (padding - reach)]
        if shortest < reach:
            words >>= (8 * np.maximum(reach - lengths, 0)).astype(np.uint64)
        hashes ^= words
        hashes *= _MIXER
        hashes ^= hashes >> np.uint64(32)
    return hashes * _MIXER
