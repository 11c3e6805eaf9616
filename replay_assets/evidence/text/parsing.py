"""One log file as typed columns. Only the blocks that no earlier run has stored are parsed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
from pydantic import TypeAdapter

from replay_assets.columns.arrays import compacted, in_one_piece
from replay_assets.columns.dictionaries import joined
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
    def join(cls, parts: Sequence["Parsed"]) -> "Parsed":
        """It empties the parts column by column, so that the table is never in memory twice."""
        lengths = [part.rows for part in parts]

        def column(name: str) -> pa.Array:
            kind = next(part.columns[name].type for part in parts if name in part.columns)
            pieces = zip((part.columns.pop(name, None) for part in parts), lengths, strict=True)
            return joined([pa.nulls(length, kind) if piece is None else piece for piece, length in pieces])

        if len(parts) < 2:
            return parts[0] if parts else cls({"line": pa.array([], pa.int32())}, [])
        names = list(dict.fromkeys(name for part in parts for name in part.columns))
        columns = dict(zip(names, map_in_order(column, names), strict=True))
        return cls(columns, [seen for part in parts for seen in part.blocks])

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

    def parse(self) -> Parsed:
        stored, place = self._stored()
        fresh = [] if place is None else list(self._parsed(place))
        self.file.confirm_unchanged()
        whole = Parsed.join([*stored, *fresh])
        if self.file.shelf and fresh:
            first, end = len(whole.blocks) - len(fresh), len(whole.blocks)
            # The key leaves out the last block, since an append changes no other.
            key = self._key(first, max(first, end - 2))
            self.file.shelf.store(key, lambda: whole.part(first, end).as_table(self.file.digest))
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
