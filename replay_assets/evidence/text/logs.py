"""A log, in one file or several and in any format, as one validated table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from replay_assets.columns.arrays import TEXT, labels, raw_values, to_mask, to_series
from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.pinning import EvidenceFile
from replay_assets.evidence.text import values
from replay_assets.evidence.text.conversion import Seen, convert
from replay_assets.evidence.text.fields import Field, Names, Records, shown
from replay_assets.evidence.text.header import refuse
from replay_assets.evidence.text.parsing import Parsed, Parser
from replay_assets.evidence.text.times import require_one_clock
from replay_assets.model.provenance import FileRead, Notes
from replay_assets.model.settings import Policy


@dataclass(frozen=True)
class Log:
    """`frame` has `file`, `line`, and a column for each field that has any value."""

    frame: pd.DataFrame
    files: tuple[FileRead, ...]
    names: Names
    written_names: Sequence[str]
    # For each file that ends without a newline, the field whose last value may have lost its end.
    open_fields: Mapping[str, str]
    paths: Sequence[Path]

    def refuse_any(self, rows: pd.DataFrame, cause: str) -> None:
        if len(rows):
            file, line = rows.iloc[0][["file", "line"]]
            raise EvidenceError(next(path for path in self.paths if path.name == file), int(line), cause)

    def lacks(self, name: str) -> str:
        return self.names.lacks(name, self.written_names)

    @classmethod
    def read(cls, files: Sequence[EvidenceFile], fields: Sequence[Field], source: str, policy: Policy) -> "Log":
        words = policy.values.get(source, {})
        fields = [_translating(field, words[field.name]) if field.name in words else field for field in fields]
        names = Names(source, fields, policy.columns.get(source, {}))
        settings = repr((names.mapping, words, policy.timezone, [(field.name, field.source) for field in fields]))
        parts = (
            (file.path, Parser(file, fields, names, settings).parse(stays_in_memory=len(files) == 1)) for file in files
        )
        return cls._of(parts, fields, names, source)

    @classmethod
    def _of(cls, parts: Iterable[tuple[Path, Parsed]], fields: Sequence[Field], names: Names, taken_for: str) -> "Log":
        blocks: dict[Path, list[Seen]] = {}

        def noted(path: Path, part: Parsed) -> Parsed:
            blocks[path] = part.blocks
            return part

        frame = _frame(Parsed.join(starmap(noted, parts)), fields)
        files = tuple(_file_read(path, own, taken_for) for path, own in blocks.items())
        require_one_clock(files)
        written = list(dict.fromkeys(name for own in blocks.values() for seen in own for name in seen.written_names))
        if any(file.records for file in files):
            refuse(list(blocks)[-1], 1, names.problems(written, is_header=False))
        ends = ((path.name, seen.open_field) for path, own in blocks.items() for seen in own[-1:])
        open_fields = {name: field for name, field in ends if field}
        codes = np.repeat(np.arange(len(files), dtype=np.int8 if len(files) < 127 else int), [f.records for f in files])
        frame.insert(0, "file", labels(codes, [file.name for file in files]))
        return cls(frame, files, names, written, open_fields, list(blocks))


def read_log(
    files: Sequence[EvidenceFile], fields: Sequence[Field], taken_for: str, policy: Policy | None = None
) -> tuple[pd.DataFrame, Notes]:
    """One row per record, with its `file` and `line`. A field without any value has no column."""
    log = Log.read(files, fields, taken_for, policy or Policy())
    return log.frame, Notes(files=log.files)


def convert_records(
    path: Path,
    cells: Mapping[str, Sequence[str | None] | pa.Array],
    fields: Sequence[Field],
    taken_for: str,
    lines: Sequence[int] | None = None,
) -> tuple[pd.DataFrame, FileRead]:
    """Like `read_log`, for columns of text that are already in memory."""
    columns = {name: cell if isinstance(cell, pa.Array) else pa.array(cell, TEXT) for name, cell in cells.items()}
    numbers = np.arange(max(map(len, columns.values()), default=0)) + 1 if lines is None else lines
    names = Names(path.name, fields, {})
    part = convert(path, Records(columns, pa.array(numbers, pa.int64()), list(columns)), fields, names)
    log = Log._of([(path, Parsed.of_block(*part))], fields, names, taken_for)
    return log.frame, log.files[0]


def _translating(field: Field, words: Mapping[str, str]) -> Field:
    return replace(field, convert=lambda cells: field.convert(values.translated(cells, words)))


def _file_read(path: Path, seen: Sequence[Seen], taken_for: str) -> FileRead:
    def given(values: Iterable[int | None]) -> list[int]:
        return [value for value in values if value is not None]

    doubtful = [block.doubtful_point for block in seen if block.doubtful_point]
    if doubtful and not any(block.has_decimal_point for block in seen):
        line, number = doubtful[0]
        cause = (
            f"{shown(number)} is ambiguous: in a file with semicolons the point may separate thousands, and no number "
            "shows that it does not; write numbers like 1234.5, or save the file with commas between its columns"
        )
        raise EvidenceError(path, line, cause)
    return FileRead(
        name=path.name,
        taken_for=taken_for,
        records=sum(block.rows for block in seen),
        first_time=min(given(block.first_time for block in seen), default=None),
        last_time=max(given(block.last_time for block in seen), default=None),
        torn_lines=tuple(line for block in seen for line in block.torn_lines),
        zoned_line=min(given(block.zoned_line for block in seen), default=None),
        unzoned_line=min(given(block.unzoned_line for block in seen), default=None),
    )


def _frame(parsed: Parsed, fields: Sequence[Field]) -> pd.DataFrame:
    always_given = {"line", *(field.name for field in fields if field.required is True)}

    def series(name: str, column: pa.Array) -> pd.Series:
        if pa.types.is_boolean(column.type):
            return pd.Series(to_mask(column), copy=False)
        if pa.types.is_integer(column.type) and name not in always_given:
            numbers = raw_values(column).view(column.type.to_pandas_dtype())
            return pd.Series(pd.arrays.IntegerArray(numbers, to_mask(column.is_null())), copy=False)
        return to_series(column)

    return pd.DataFrame({name: series(name, column) for name, column in parsed.columns.items()}, copy=False)
