"""A file's bytes, unzipped: whole, or cut into blocks of whole lines that are then parsed side by side."""

import gzip
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from replay_assets.columns.arrays import TEXT, Ints
from replay_assets.evidence import pinning
from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.layout import (
    MAX_DOCUMENT_BYTES,
    MAX_EXPANSION,
    MAX_LINE_BYTES,
    MAX_LINES,
    expansion_limit,
)
from replay_assets.evidence.pinning import EvidenceFile

NOT_UTF8 = "the text is not UTF-8; save the file as UTF-8"
_COUNTED_BYTES = 128 << 10


@dataclass(frozen=True)
class Place:
    """Where a block starts."""

    byte: int = 0
    line: int = 1
    piece: int = 0


@dataclass(frozen=True)
class Block:
    """The bytes of `source` from `start` to `stop`."""

    path: Path
    source: bytes
    start: int
    stop: int
    first_line: int

    @property
    def data(self) -> pa.Buffer:
        return pa.py_buffer(self.source)[self.start : self.stop]

    @property
    def is_unterminated(self) -> bool:
        return self.stop > self.start and self.source[self.stop - 1] != ord("\n")

    @cached_property
    def line_count(self) -> int:
        data = np.frombuffer(self.data, np.uint8)
        pieces = (data[start : start + _COUNTED_BYTES] for start in range(0, len(data), _COUNTED_BYTES))
        return sum(int(np.count_nonzero(piece == ord("\n"))) for piece in pieces) + self.is_unterminated

    @cached_property
    def bounds(self) -> Ints:
        """Line k lies between bounds[k] and bounds[k + 1], its newline included. A tidy block never needs them."""
        ends = np.flatnonzero(np.frombuffer(self.data, np.uint8)[:-1] == ord("\n")) + 1
        return np.concatenate([[0], ends, [self.data.size]])[: self.line_count + 1]

    def has(self, character: bytes) -> bool:
        return self.source.find(character, self.start, self.stop) >= 0

    def lines(self) -> pa.Array:
        return pa.Array.from_buffers(pa.large_binary(), self.line_count, [None, pa.py_buffer(self.bounds), self.data])

    def line(self, index: int) -> bytes:
        return self.source[self.start + self.bounds[index] : self.start + self.bounds[index + 1]]

    def text(self, index: int) -> str:
        try:
            return self.line(index).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise self.error(index, NOT_UTF8) from None

    def is_utf8(self) -> bool:
        whole = pa.Array.from_buffers(TEXT, 1, [None, pa.py_buffer(np.array([0, self.data.size])), self.data])
        try:
            whole.validate(full=True)
        except pa.ArrowInvalid:
            return False
        return True

    def part(self, start: int, stop: int) -> "Block":
        """These lines alone."""
        first, last = (self.start + int(self.bounds[index]) for index in (start, stop))
        return Block(self.path, self.source, first, last, self.first_line + start)

    def without_starts(self, lengths: dict[int, int]) -> "Block":
        """The block without so many bytes at the start of these lines."""
        cuts = [(self.start + int(self.bounds[index]), length) for index, length in sorted(lengths.items())]
        starts, stops = [self.start, *(at + length for at, length in cuts)], [*(at for at, _ in cuts), self.stop]
        source = b"".join(self.source[start:stop] for start, stop in zip(starts, stops, strict=True))
        return Block(self.path, source, 0, len(source), self.first_line)

    def error(self, index: int, cause: str) -> EvidenceError:
        return EvidenceError(self.path, self.first_line + index, cause)


def read_chunks(file: EvidenceFile, size: int) -> Iterator[bytes]:
    with _Content(file) as content:
        while chunk := content.read(size):
            yield chunk


def read_bytes(file: EvidenceFile, limit: int = MAX_DOCUMENT_BYTES) -> bytes:
    """All of a file that has no lines to cut at."""
    too_large = EvidenceError(file.path, None, f"the file is larger than the limit of {limit >> 20:,} MiB")
    if file.size > limit:
        raise too_large
    pieces: list[bytes] = []
    for piece in read_chunks(file, max(file.size, pinning.PIECE_BYTES)):
        pieces.append(piece)
        if sum(map(len, pieces)) > limit:
            raise too_large
    file.confirm_unchanged()
    return b"".join(pieces)


def read_text(file: EvidenceFile, limit: int = MAX_DOCUMENT_BYTES) -> str:
    data = read_bytes(file, limit)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise EvidenceError(file.path, data.count(b"\n", 0, error.start) + 1, NOT_UTF8) from None


def read_blocks(
    file: EvidenceFile, place: Place, whole_records: Callable[[Block], Block] = lambda block: block
) -> Iterator[tuple[Block, Place | None]]:
    """Each block with the place of the next. Block k holds the lines that end in piece k of the file.

    Only the last can end without a newline. `whole_records` cuts off a record that goes on in the next block.
    """
    with _Content(file) as content:
        while True:
            content.seek(place.byte)
            source = content.read((place.piece + 1) * pinning.PIECE_BYTES - place.byte)
            if b"\n" not in source:
                # Excel for Mac ends lines with a carriage return alone.
                source = source.replace(b"\r", b"\n")
            _check_line_length(block := Block(file.path, source, 0, len(source), place.line))
            if not (is_last := content.is_at_end()):
                block = whole_records(Block(file.path, source, 0, source.rfind(b"\n") + 1, place.line))
            place = Place(place.byte + block.stop, place.line + block.line_count, place.piece + 1)
            if place.line - 1 > MAX_LINES:
                raise too_many_lines(file.path)
            yield block, None if is_last else place
            if is_last:
                return


def too_many_lines(path: Path) -> EvidenceError:
    return EvidenceError(path, MAX_LINES + 1, f"the file has more than the limit of {MAX_LINES:,} lines")


def require_modest_expansion(file: EvidenceFile, expanded_bytes: int) -> None:
    if expanded_bytes > (limit := expansion_limit(file.size)):
        cause = f"the file expands to more than its limit of {limit >> 20:,} MiB ({MAX_EXPANSION} times its size)"
        raise EvidenceError(file.path, None, cause)


class _Content:
    """A file's bytes up to its pinned size, or what they unzip to. It can step back within the last read."""

    def __init__(self, file: EvidenceFile) -> None:
        self._file = file
        self._stream = gzip.GzipFile(file.path) if file.is_zipped else file.path.open("rb")
        self._last = self._ahead = b""
        self.position = 0

    def __enter__(self) -> "_Content":
        return self

    def __exit__(self, *exception: object) -> None:
        self._stream.close()

    def seek(self, position: int) -> None:
        if self._file.is_zipped and position < self.position:
            self._ahead = self._last[position - self.position :] + self._ahead
        elif position != self.position:
            self._stream.seek(position)
        self.position = position

    def read(self, size: int) -> bytes:
        if self._file.is_zipped:
            ahead, self._ahead = self._ahead, b""
            data = self._last = ahead + self._unzip(size - len(ahead))
            require_modest_expansion(self._file, self.position + len(data))
        elif len(data := self._stream.read(size := min(size, self._file.size - self.position))) != size:
            raise EvidenceError(self._file.path, None, "the file shrank while it was being read; run again")
        self.position += len(data)
        return data

    def is_at_end(self) -> bool:
        if not self._file.is_zipped:
            return self.position == self._file.size
        self._ahead = self._unzip(1)
        return not self._ahead

    def _unzip(self, size: int) -> bytes:
        try:
            return self._stream.read(size)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise EvidenceError(self._file.path, None, f"it is not a whole gzip file ({error})") from None


def _check_line_length(block: Block) -> None:
    """Leap from newline to newline, as far as the limit allows each time."""
    start = 0
    while start + MAX_LINE_BYTES < block.stop:
        if (newline := block.source.rfind(b"\n", start, start + MAX_LINE_BYTES + 1)) < 0:
            cause = f"the line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB"
            raise block.error(block.source.count(b"\n", 0, start), cause)
        start = newline + 1
