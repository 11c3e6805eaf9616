"""Cutting a log into blocks of whole lines, which are then parsed side by side."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from replay_assets.columns.arrays import Ints
from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.files import EvidenceFile
from replay_assets.evidence.layout import MAX_LINE_BYTES, MAX_LINES

BLOCK_BYTES = 8 << 20


@dataclass(frozen=True)
class Block:
    path: Path
    data: pa.Buffer
    first_line: int
    # Line k lies between bounds[k] and bounds[k + 1], its newline included.
    bounds: Ints

    @property
    def line_count(self) -> int:
        return len(self.bounds) - 1

    @property
    def is_unterminated(self) -> bool:
        return bool(self.data.size and self.data[-1] != ord("\n"))

    def lines(self) -> pa.Array:
        buffers = [None, pa.py_buffer(self.bounds), self.data]
        return pa.Array.from_buffers(pa.large_binary(), self.line_count, buffers)

    def text(self, index: int) -> str:
        try:
            return bytes(self.data[self.bounds[index] : self.bounds[index + 1]]).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise self.error(index, "the text is not UTF-8; save the file as UTF-8") from None

    def part(self, start: int, stop: int) -> "Block":
        bounds = self.bounds[start : stop + 1]
        return Block(self.path, self.data[bounds[0] : bounds[-1]], self.first_line + start, bounds - bounds[0])

    def error(self, index: int, cause: str) -> EvidenceError:
        return EvidenceError(self.path, self.first_line + index, cause)


def read_blocks(
    file: EvidenceFile, whole_lines: Callable[[Block], int] = lambda block: block.line_count
) -> Iterator[Block]:
    """Only the last block can end without a newline. `whole_lines` says how many of a block's lines end a record."""
    position, first_line = 0, 1
    with file.path.open("rb", buffering=0) as stream:
        while position < file.size:
            data = pa.allocate_buffer(min(BLOCK_BYTES, file.size - position))
            stream.seek(position)
            if stream.readinto(memoryview(data)) != data.size:
                raise EvidenceError(file.path, None, "the file shrank while it was being read; run again")
            block = Block(file.path, data, first_line, _line_bounds(data))
            _check_limits(block)
            if position + data.size < file.size:
                block = block.part(0, block.line_count - block.is_unterminated)
                block = block.part(0, whole_lines(block) or block.line_count)
            yield block
            position, first_line = position + block.data.size, first_line + block.line_count


def _line_bounds(data: pa.Buffer) -> Ints:
    ends = np.flatnonzero(np.frombuffer(data, np.uint8)[:-1] == ord("\n")) + 1
    return np.concatenate([[0], ends, [data.size]])


def _check_limits(block: Block) -> None:
    too_long = np.diff(block.bounds) > MAX_LINE_BYTES
    if too_long.any():
        raise block.error(int(too_long.argmax()), f"the line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
    if block.first_line + block.line_count - 1 > MAX_LINES:
        raise EvidenceError(block.path, MAX_LINES + 1, f"the file has more than the limit of {MAX_LINES:,} lines")
