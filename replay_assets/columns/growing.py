"""A column that is put together as its pieces arrive, so that the pieces and the whole are never both in memory."""

from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from replay_assets.columns.arrays import TEXT, raw_values, text_bytes
from replay_assets.columns.dictionaries import joined


class GrowingColumn:
    """Texts, integers and times are copied at once. Labels and flags are small, and wait for the end."""

    def __init__(self, kind: pa.DataType, expected_pieces: int = 1) -> None:
        self._kind, self._rows = kind, 0
        self._is_small = pa.types.is_dictionary(kind) or pa.types.is_boolean(kind)
        self._waiting: list[pa.Array] = []
        self._validity = [pa.array([], pa.bool_())]
        self._values, self._bounds = _Bytes(expected_pieces), _Bytes(expected_pieces)

    def put(self, piece: pa.Array, at: int) -> None:
        """The rows that it skips are empty."""
        self._fill_up_to(at)
        self._append(piece)

    def whole(self, rows: int) -> pa.Array:
        self._fill_up_to(rows)
        if self._waiting:
            return joined(self._waiting) if self._waiting[1:] else self._waiting[0]
        is_valid = pa.concat_arrays(self._validity)
        parts = (self._bounds, self._values) if self._kind == TEXT else (self._values,)
        buffers = [is_valid.buffers()[1], *(part.as_buffer() for part in parts)]
        return pa.Array.from_buffers(self._kind, rows, buffers, null_count=is_valid.false_count)

    def _fill_up_to(self, rows: int) -> None:
        if self._rows < rows:
            self._append(pa.nulls(rows - self._rows, self._kind))

    def _append(self, piece: pa.Array) -> None:
        # The first piece waits too, since it may be the only one.
        may_wait = self._is_small or not self._rows
        self._rows += len(piece)
        self._waiting.append(piece)
        while self._waiting and not may_wait:
            self._copy(self._waiting.pop(0).cast(self._kind))

    def _copy(self, piece: pa.Array) -> None:
        self._validity.append(piece.is_valid())
        if self._kind == TEXT:
            data, bounds = text_bytes(piece)
            self._bounds.extend(bounds[1:] + self._values.size if self._bounds.size else bounds)
            self._values.extend(data)
        else:
            self._values.extend(raw_values(piece))


class _Bytes:
    """Room that is never filled costs no memory, so it takes twice what it expects to need."""

    def __init__(self, expected_pieces: int) -> None:
        self._room, self.size = np.empty(0, np.uint8), 0
        self._expected_pieces = expected_pieces

    def extend(self, values: npt.NDArray[Any]) -> None:
        end = self.size + values.nbytes
        if end > len(self._room):
            expected = end if self.size else end * self._expected_pieces
            filled, self._room = self._room[: self.size], np.empty(2 * expected, np.uint8)
            self._room[: self.size] = filled
        self._room[self.size : end] = values.view(np.uint8)
        self.size = end

    def as_buffer(self) -> pa.Buffer:
        return pa.py_buffer(self._room[: self.size])
