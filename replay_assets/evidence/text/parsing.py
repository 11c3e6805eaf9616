"""One log file as typed columns. Only the blocks that no earlier run has stored are parsed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import pyarrow as pa
from pydantic import TypeAdapter

from replay_assets.columns.arrays import compacted, in_one_piece
from replay_assets.columns.growing import GrowingColumn
from replay_assets.columns.parallel import map_in_order
from replay_assets.evidence.layout import format_of
from replay_assets.evidence.pinning import EvidenceFile
from replay_assets.evidence.text import documents
from replay_assets.evidence.text.blocks import Block, Place
from replay_assets.evidence.text.conversion import Seen, convert
from replay_assets.evidence.text.delimited import Delimited
from replay_assets.evidence.text.fields import Columns, Field, Names, Records
from replay_assets.evidence.text.json_lines import JsonLines

_DOCUMENTS = {"json": documents.json_records, "parquet": documents.parquet_records, "xlsx": documents.sheet_records}
_LINES: dict[str | None, type[JsonLines | Delimited]] = {"jsonl": JsonLines, "ndjson": JsonLines}
_SEEN = TypeAdapter(list[Seen])


@dataclass(frozen=True)
class Parsed:
    """Consecutive blocks: their columns, and what each showed."""

    columns: Columns
    blocks: list[Seen]

    @classmethod
    def of_block(cls, columns: Columns, seen: Seen) -> "Parsed":
        return cls(columns, [seen])

    @classmethod
    def join(cls, parts: Iterable["Parsed"], expected_parts: int = 1) -> "Parsed":
        """A column that a part lacks is empty there."""
        columns = {"line": GrowingColumn(pa.int32(), expected_parts)}
        blocks, rows = [], 0
        for part in parts:
            for name, piece in part.columns.items():
                if name not in columns:
                    columns[name] = GrowingColumn(piece.type, 1 if rows else expected_parts)
                columns[name].put(piece, at=rows)
            blocks += part.blocks
            rows += part.rows
        wholes = (map_in_order if blocks[1:] else map)(lambda column: column.whole(rows), columns.values())
        return cls(dict(zip(columns, wholes, strict=True)), blocks)

    @classmethod
    def from_table(cls, table: pa.Table, file_digest: str) -> "Parsed":
        """Without its last block, unless the file still ends as it did."""
        columns, about = {name: in_one_piece(table[name]) for name in table.column_names}, table.schema.metadata
        stored = cls(columns, _SEEN.validate_json(about[b"seen"]))
        return stored if about[b"file"].decode() == file_digest else stored.part(0, len(stored.blocks) - 1)

    def as_table(self, file_digest: str) -> pa.Table:
        return pa.table(self.columns, metadata={"seen": _SEEN.dump_json(self.blocks), "file": file_digest})

    def part(self, first: int, end: int) -> "Parsed":
        """These blocks, with no trace of the others."""
        if end - first == len(self.blocks):
            return self
        start, rows = (sum(seen.rows for seen in blocks) for blocks in (self.blocks[:first], self.blocks[first:end]))
        cut = {name: column.slice(start, rows) for name, column in self.columns.items()}
        given = {name: compacted(column) for name, column in cut.items() if column.null_count < rows or name == "line"}
        return Parsed(given, self.blocks[first:end])

    @property
    def rows(self) -> int:
        return sum(seen.rows for seen in self.blocks)


@dataclass(frozen=True)
class Parser:
    file: EvidenceFile
    fields: Sequence[Field]
    names: Names
    # All that a block's table depends on, apart from the file and the code
    settings: str

    def parse(self, *, stays_in_memory: bool) -> Parsed:
        stored, place = self._stored()
        fresh = self._parsed(place) if place else ()
        whole = Parsed.join(chain(stored, fresh), len(self.file.pieces) if self._can_resume and not stored else 1)
        self.file.confirm_unchanged()
        first, end = sum(len(part.blocks) for part in stored), len(whole.blocks)
        if self.file.shelf and first < end:
            # The key leaves out the last block, since an append changes no other.
            key = self._key(first, max(first, end - 2))
            store = self.file.shelf.store_later if stays_in_memory else self.file.shelf.store
            store(key, lambda: whole.part(first, end).as_table(self.file.digest))
        return whole

    @property
    def _format(self) -> str | None:
        return format_of(self.file.path.name)

    @property
    def _can_resume(self) -> bool:
        return not self.file.is_zipped and self._format not in _DOCUMENTS

    def _key(self, first: int, last: int) -> str:
        """Blocks depend on the file up to their own end, and on whether more follows."""
        goes_on = self._can_resume and last + 1 < len(self.file.pieces)
        content = self.file.pieces[last].hex() if goes_on else f"all of {self.file.digest}"
        return f"{self.names.file_name} {self.settings} {self._format} {first} {content}"

    def _stored(self) -> tuple[list[Parsed], Place | None]:
        """The first blocks, as far as they are stored, and the place from which to parse."""
        parts: list[Parsed] = []
        place: Place | None = Place()
        while place and (part := self._stored_from(place.piece)):
            parts.append(part)
            place = part.blocks[-1].following
        return parts, place

    def _stored_from(self, first: int) -> Parsed | None:
        if not (shelf := self.file.shelf):
            return None
        keys = (self._key(first, last) for last in reversed(range(first, len(self.file.pieces))))
        tables = (table for table in map(shelf.load, keys) if table is not None)
        return next((Parsed.from_table(table, self.file.digest) for table in tables), None)

    def _parsed(self, place: Place) -> Iterator[Parsed]:
        if self._format in _DOCUMENTS:
            return map_in_order(self._convert, _DOCUMENTS[self._format](self.file, self.names))
        reader = _LINES.get(self._format, Delimited)(self.file, self.names)

        def parse(cut: tuple[Block, Place | None]) -> Parsed:
            part = self._convert(reader.parse(cut[0]))
            part.blocks[0].following = cut[1]
            return part

        return map_in_order(parse, reader.blocks(place))

    def _convert(self, records: Records) -> Parsed:
        return Parsed.of_block(*convert(self.file.path, records, self.fields, self.names))
