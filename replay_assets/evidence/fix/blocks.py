"""A log file as decoded blocks. Those of a large file are stored, so a log that has grown costs only its end."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import xxhash
from pydantic import TypeAdapter

from replay_assets.columns.parallel import map_in_order
from replay_assets.evidence.fix.options import ImportOptions
from replay_assets.evidence.fix.tags import decode
from replay_assets.evidence.fix.wire import Frames, whole_messages
from replay_assets.evidence.pinning import EvidenceFile
from replay_assets.evidence.text.blocks import read_chunks

BLOCK_BYTES = 16 << 20

_BESIDE_THE_ROWS = TypeAdapter(tuple[dict[str, int], list[int]])


@dataclass(frozen=True)
class Decoded:
    """A row for each message that matters, and how many of each type there were in all."""

    rows: pa.Table
    types: dict[str, int]
    torn_lines: list[int]

    @classmethod
    def of(cls, frames: Frames, options: ImportOptions) -> "Decoded":
        kinds, rows = decode(frames, options)
        types = {each["values"] or "": each["counts"] for each in pc.value_counts(kinds).to_pylist()}
        return cls(rows, types, frames.torn_lines.tolist())

    @classmethod
    def from_table(cls, table: pa.Table) -> "Decoded":
        return cls(table, *_BESIDE_THE_ROWS.validate_json(table.schema.metadata[b"beside"]))

    def as_table(self) -> pa.Table:
        return self.rows.replace_schema_metadata({"beside": _BESIDE_THE_ROWS.dump_json((self.types, self.torn_lines))})


def decoded_blocks(file: EvidenceFile, options: ImportOptions) -> Iterator[Decoded]:
    def decoded(block: tuple[memoryview, int]) -> Decoded:
        text, first_line = block
        key = f"{options!r} {first_line} {xxhash.xxh3_128_hexdigest(text)}"
        if file.shelf and (table := file.shelf.load(key)) is not None:
            return Decoded.from_table(table)
        fresh = Decoded.of(Frames(file.path, text, first_line), options)
        if file.shelf:
            file.shelf.store(key, fresh.as_table)
        return fresh

    return map_in_order(decoded, whole_messages(read_chunks(file, BLOCK_BYTES)))
