"""A block's cells as typed columns, with what they show about the file."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from replay_assets.columns.arrays import TEXT, per_distinct
from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.text import values
from replay_assets.evidence.text.blocks import Place
from replay_assets.evidence.text.fields import EXPORT_MARK, Columns, Field, Names, Records, shown
from replay_assets.evidence.text.values import BadValueError, UnknownWordsError


class Seen(BaseModel):
    """What a block showed apart from its rows. It is stored with them."""

    rows: int = 0
    written_names: Sequence[str] = ()
    torn_lines: Sequence[int] = ()
    open_field: str | None = None
    first_time: int | None = None
    last_time: int | None = None
    zoned_line: int | None = None
    unzoned_line: int | None = None
    # The line and value of a number like 117.000, and whether another shows that a point is a decimal point.
    doubtful_point: tuple[int, str] | None = None
    has_decimal_point: bool = False
    following: Place | None = None


def convert(path: Path, records: Records, fields: Sequence[Field], names: Names) -> tuple[Columns, Seen]:
    """A field without any value has no column. All fields are tried, so that their problems show at once."""
    columns = {"line": records.lines.cast(pa.int32())}
    seen = Seen(
        rows=len(records.lines),
        written_names=records.written_names,
        torn_lines=records.torn_lines,
        open_field=records.open_field,
    )
    errors: dict[str, EvidenceError] = {}
    for field in fields:
        if (cells := _cells_of(field, records, columns, names)) is None:
            continue
        try:
            column = field.convert(cells)
        except BadValueError as error:
            errors[field.name] = _bad_value(path, records, field, cells, error, names)
            continue
        if pa.types.is_struct(column.type):
            column = _note_times(column, records.lines, seen)
        elif records.may_group_with_points and field.is_numeric:
            _note_points(values.text(cells), records.lines, seen)
        if column.null_count < len(column):
            columns[field.name] = column
    lacking = _lacking(path, records, [field for field in fields if field.name not in errors], columns, names)
    if errors or lacking:
        raise EvidenceError.of_all(sorted([*lacking, *errors.values()], key=lambda error: error.line or 0))
    return columns, seen


def rows_with(columns: Mapping[str, pa.Array], name: str, words: Sequence[str]) -> pa.Array | None:
    if name not in columns:
        return None
    return per_distinct(columns[name], lambda cells: pc.is_in(cells, pa.array(words, TEXT))).fill_null(False)


def _cells_of(field: Field, records: Records, earlier: Columns, names: Names) -> pa.Array | None:
    cells = records.cells.get(field.read_as)
    if cells is not None and field.only_in and field.name not in names.mapping:
        is_read = field.only_in(earlier)
        cells = None if is_read is None else pc.if_else(is_read, cells, pa.scalar(None, cells.type))
    return None if cells is None or cells.null_count == len(cells) else cells


def _bad_value(
    path: Path, records: Records, field: Field, cells: pa.Array, error: BadValueError, names: Names
) -> EvidenceError:
    row, cause = values.first_bad_row(cells, field.convert)
    cause = f"{field.read_as} {shown(values.text(cells[row : row + 1])[0].as_py())} {cause}"
    if isinstance(error, UnknownWordsError):
        cause += f". To translate, {names.advice('values', {field.name: dict.fromkeys(error.words, '<one of those>')})}"
    if field.is_extra:
        cause += f". If the field means something else, {names.advice('columns', {field.name: None})}"
    return EvidenceError(path, records.lines[row].as_py(), cause)


def _lacking(
    path: Path, records: Records, fields: Sequence[Field], columns: Columns, names: Names
) -> list[EvidenceError]:
    errors, absent, usable = [], {}, {field.name for field in fields}
    for field in fields:
        if not field.required or (field.name in columns and not columns[field.name].null_count):
            continue
        rows = columns[field.name].is_null() if field.name in columns else records.lines.is_valid()
        needed_by = ""
        if isinstance(field.required, tuple):
            kind, *kinds = field.required
            if (of_kind := rows_with(columns, kind, kinds)) is not None:
                rows, needed_by = pc.and_(rows, of_kind), f", which {' and '.join(kinds)} records need"
            elif kind not in usable or names.fields[kind].required:
                continue
        if EXPORT_MARK in columns and field.required is not True:
            rows = pc.and_(rows, columns[EXPORT_MARK].is_null())
        if rows.true_count:
            line = records.lines.filter(rows)[0].as_py()
            if field.read_as in records.cells:
                errors.append(EvidenceError(path, line, f"{field.read_as} has no value{needed_by}"))
            else:
                absent[field.read_as] = line
    problems = names.problems(records.written_names, is_header=False, needed=absent) if absent else []
    return [*(EvidenceError(path, min(absent.values()), problem) for problem in problems), *errors]


def _note_times(column: pa.Array, lines: pa.Array, seen: Seen) -> pa.Array:
    times = column.field("time")
    if seen.first_time is None:
        seen.first_time, seen.last_time = pc.min_max(times.cast(pa.int64())).as_py().values()
        rows = (pc.index(column.field("zoned"), zoned).as_py() for zoned in (1, 0))
        seen.zoned_line, seen.unzoned_line = (lines[row].as_py() if row >= 0 else None for row in rows)
    return times


def _note_points(written: pa.Array, lines: pa.Array, seen: Seen) -> None:
    with_point = written.filter(pc.match_substring(written, ".")).unique()
    doubtful = pc.match_substring_regex(with_point, r"^[-+]?[1-9]\d{0,2}\.\d{3}$")
    seen.has_decimal_point |= bool(doubtful.false_count)
    if doubtful.true_count and not seen.doubtful_point:
        value = with_point.filter(doubtful)[0]
        seen.doubtful_point = lines[pc.index(written, value).as_py()].as_py(), value.as_py()
