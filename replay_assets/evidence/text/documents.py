"""Files that are read whole: a JSON list, Parquet and xlsx. In the first two, a record's line is its number."""

import re
import zipfile
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, time
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from replay_assets.columns.arrays import TEXT
from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.layout import MAX_LINES, MAX_SHEET_CELLS
from replay_assets.evidence.pinning import EvidenceFile
from replay_assets.evidence.text import values
from replay_assets.evidence.text.blocks import Block, read_bytes, require_modest_expansion, too_many_lines
from replay_assets.evidence.text.fields import Names, Records, shown
from replay_assets.evidence.text.header import TITLE_LINES, Header
from replay_assets.evidence.text.json_lines import JsonLines
from replay_assets.evidence.text.json_objects import records_of
from replay_assets.evidence.text.json_text import read_json

_BATCH_ROWS = 1 << 16
_SHEET_HEAD_BYTES = 4096
_JSON_LOG: Any = list[msgspec.Raw] | dict[str, msgspec.Raw]
_NUL_FOR_NEWLINE = bytes.maketrans(b"\0\n", b"\n ")
_NO_LIST = "expected one list of objects; a file with an object on each line is named .jsonl"
# A float holds no more digits, so a longer whole number has lost its end.
_FLOAT_DIGITS = 15


def json_records(file: EvidenceFile, names: Names) -> Iterator[Records]:
    """A list of objects, alone or as the only list in an object. Its items are read as lines."""
    try:
        document = msgspec.json.decode(read_bytes(file).removeprefix(BOM_UTF8), type=_JSON_LOG)
        items = _only_list(file, document, lambda value: memoryview(value)[0] == ord("["))
        items = items if isinstance(items, list) else msgspec.json.decode(items, type=list[msgspec.Raw])
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        # The standard decoder names the line of an error, and takes NaN.
        objects = _only_list(file, read_json(file), lambda value: isinstance(value, list))
        if not all(isinstance(record, dict) for record in objects):
            raise EvidenceError(file.path, 1, _NO_LIST) from None
        yield records_of(file.path, enumerate(objects, 1), names)
        return
    reader = JsonLines(file, names)
    for first in range(0, len(items), _BATCH_ROWS):
        # Valid JSON has no NUL, and no newline inside a value.
        lines = b"\0".join([*items[first : first + _BATCH_ROWS], b""]).translate(_NUL_FOR_NEWLINE)
        yield reader.parse(Block(file.path, lines, 0, len(lines), first + 1))


def _only_list(file: EvidenceFile, document: object, is_list: Callable[[Any], bool]) -> Any:
    lists = list(filter(is_list, document.values())) if isinstance(document, dict) else []
    if not isinstance(document, list) and len(lists) != 1:
        raise EvidenceError(file.path, 1, _NO_LIST)
    return document if isinstance(document, list) else lists[0]


def parquet_records(file: EvidenceFile, names: Names) -> Iterator[Records]:
    # Imported here, as most runs would wait for it in vain.
    import pyarrow.parquet

    try:
        parquet = pyarrow.parquet.ParquetFile(pa.BufferReader(read_bytes(file)))
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        require_modest_expansion(file, max(sum(group.total_byte_size for group in groups), parquet.metadata.num_rows))
        if parquet.metadata.num_rows > MAX_LINES:
            raise too_many_lines(file.path)
        header = Header.of(1, [column.path for column in parquet.schema], names)
        header.check(file.path, names)
        paths, first = {name: header.written[at] for name, at in header.positions.items()}, 1
        for batch in parquet.iter_batches(_BATCH_ROWS, columns=list(paths.values()), use_threads=False):
            table = pa.table(batch)
            while any(map(pa.types.is_struct, table.schema.types)):
                table = table.flatten()
            for name, path in paths.items():
                if pa.types.is_floating(table[path].type) and not names.fields[name].is_numeric:
                    _require_all_digits(file.path, name, enumerate(table[path].to_pylist(), first))
            cells = {name: _parquet_cells(table[path].chunk(0)) for name, path in paths.items()}
            yield Records(cells, pa.array(np.arange(first, first := first + len(batch))), header.written)
    except (pa.ArrowException, OSError) as error:
        raise EvidenceError(file.path, None, f"it cannot be read as Parquet ({error})") from None


def _parquet_cells(column: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(column.type):
        return column.cast(pa.timestamp("ns", column.type.tz and "UTC"))
    if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        return values.plain_numbers(column.cast(TEXT))
    return column if column.type == pa.int64() else column.cast(TEXT)


def sheet_records(file: EvidenceFile, names: Names) -> Iterator[Records]:
    """The one sheet whose header has our fields."""
    from python_calamine import CalamineError, CalamineWorkbook, CellError

    data = BytesIO(read_bytes(file))
    try:
        _require_modest_sheets(file, zipfile.ZipFile(data))
        data.seek(0)
        book = CalamineWorkbook.from_filelike(data)
        loaded = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
        sheets: dict[str, list[list[Any]]] = {
            sheet.name: sheet.to_python(skip_empty_area=False, preserve_errors=True) for sheet in loaded
        }
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise EvidenceError(file.path, None, f"it cannot be read as an xlsx workbook ({error})") from None
    headers = {sheet: _sheet_header(rows, names) for sheet, rows in sheets.items()} or {"": _sheet_header([], names)}
    best = max(headers, key=lambda sheet: headers[sheet].score)
    header = headers[best]
    header.check(file.path, names)
    if (
        len(alike := [shown(sheet) for sheet in headers if headers[sheet].positions.keys() == header.positions.keys()])
        > 1
    ):
        raise EvidenceError(file.path, None, f"the sheets {', '.join(alike)} all fit; save each as a file of its own")
    rows = sheets[best][header.line :]
    cells = {}
    for name, at in header.positions.items():
        column = [row[at] for row in rows]
        kinds = set(map(type, column))
        if CellError in kinds and not names.fields[name].only_in:
            line, cell = next(item for item in enumerate(column, header.line + 1) if isinstance(item[1], CellError))
            raise EvidenceError(file.path, line, f"{name} is the formula error {cell.value}")
        if float in kinds and not names.fields[name].is_numeric:
            _require_all_digits(file.path, name, enumerate(column, header.line + 1))
        cells[name] = pa.array(column if kinds == {str} else list(map(_sheet_cell, column)), TEXT)
    cells, lines = header.records_only(cells, np.arange(len(rows)) + header.line + 1)
    yield Records(cells, pa.array(lines), header.written)


def _require_modest_sheets(file: EvidenceFile, archive: zipfile.ZipFile) -> None:
    """A sheet is held as a full grid, so one value in a far corner would take all memory."""
    require_modest_expansion(file, sum(member.file_size for member in archive.infolist()))
    for name in filter(lambda name: "worksheets/" in name, archive.namelist()):
        with archive.open(name) as sheet:
            corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet.read(_SHEET_HEAD_BYTES))
        columns = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1])) if corner else 0
        if corner and columns * int(corner[2]) > MAX_SHEET_CELLS:
            cause = (
                f"a sheet spans more than the limit of {MAX_SHEET_CELLS:,} cells; delete its unused rows and columns"
            )
            raise EvidenceError(file.path, None, cause)


def _sheet_header(rows: list[list[Any]], names: Names) -> Header:
    headers = (Header.of(line, [*map(str, row)], names) for line, row in enumerate(islice(rows, TITLE_LINES), 1))
    return max(headers, key=lambda header: header.score, default=Header(1, [], {}))


def _require_all_digits(path: Path, name: str, cells: Iterable[tuple[int, object]]) -> None:
    for line, cell in cells:
        if isinstance(cell, float) and abs(cell) >= 10**_FLOAT_DIGITS:
            cause = f"{name} is a number of more than {_FLOAT_DIGITS} digits, which a float rounds; store it as text"
            raise EvidenceError(path, line, cause)


def _sheet_cell(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and 0 < cell < 10**_FLOAT_DIGITS:
        return str(int(cell))
    if isinstance(cell, float):
        # As the sheet shows it: 0.1 + 0.2 is 0.3.
        return np.format_float_positional(cell, _FLOAT_DIGITS, fractional=False, trim="-")
    if isinstance(cell, date) and not isinstance(cell, datetime):
        return datetime.combine(cell, time()).isoformat()
    return str(cell)
