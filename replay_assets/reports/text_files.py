"""The CSV writer, the key=value writer and the JSON Lines writer."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.analysis.figures import Figures
from replay_assets.columns.amounts import plain
from replay_assets.columns.arrays import TEXT, join_text, literal, per_distinct, text_bytes, to_arrow
from replay_assets.columns.parallel import map_slices
from replay_assets.columns.printable import printable
from replay_assets.model.table import Column, Kind
from replay_assets.reports.formats import figure_text

Chunk = bytes | memoryview

# What stands around a text, and around a null.
_OPENINGS, _CLOSINGS = pa.array(['"', "null"], TEXT), pa.array(['"', ""], TEXT)
_FORMULA_STARTS = np.isin(np.arange(256), list(b"=+-@\t\r"))
# What can steer a terminal or reorder what it shows. A quoted line break or tab is ordinary CSV.
_CONTROLS = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x{9f}\x{202a}-\x{202e}\x{2066}-\x{2069}]"


@dataclass(frozen=True)
class Report:
    """A file's bytes, which are made only as they are read, and what it says in figures."""

    chunks: Iterable[Chunk]
    figures: Figures = field(default_factory=dict)
    rows: int | None = None


def pairs_report(figures: Figures) -> Report:
    return Report(["".join(f"{key}={figure_text(value)}\n" for key, value in figures.items()).encode()], figures)


def csv_report(table: pd.DataFrame, columns: Sequence[Column], figures: Figures) -> Report:
    def chunks() -> Iterator[Chunk]:
        arrays = [cells_of(table[column.name]) for column in columns]
        yield from csv_chunks(columns, len(table), lambda rows: [array[rows] for array in arrays])

    return Report(chunks(), figures, len(table))


def csv_chunks(columns: Sequence[Column], count: int, cells_at: Callable[[slice], list[pa.Array]]) -> Iterator[Chunk]:
    """The header, and then the lines. `cells_at` gives the columns for a range of the `count` source rows."""

    def lines(rows: slice) -> Chunk:
        cells = [
            per_distinct(values, _csv_text) if column.kind in (Kind.TEXT, Kind.LABEL) else values
            for column, values in zip(columns, cells_at(rows), strict=True)
        ]
        # Turning each row's closing comma into its newline saves a second pass over the text.
        joined, bounds = text_bytes(join_text(*cells, "", separator=","))
        joined[bounds[1:] - 1] = ord("\n")
        return joined.data

    yield (",".join(column.name for column in columns) + "\n").encode()
    yield from map_slices(lines, count)


def json_lines(
    table: pd.DataFrame, nested: Mapping[str, pd.DataFrame] | None = None, numbers: Collection[str] = ()
) -> Iterator[Chunk]:
    """An object per row, with the rows of `nested` as further members.

    Amounts are strings, so that no reader rounds them, except in the columns named as `numbers`.
    """

    def members(frame: pd.DataFrame, opening: str) -> Iterator[tuple[str, pa.Array, bool]]:
        for place, (name, values) in enumerate(frame.items()):
            yield f"{', ' if place else opening}{json.dumps(str(name))}: ", cells_of(values), name in numbers

    columns, closing = list(members(table, "{")), ""
    for name, frame in (nested or {}).items():
        columns += members(frame, f"{closing}, {json.dumps(name)}: {{")
        closing = "}"

    def lines(rows: slice) -> Chunk:
        parts = (part for key, cells, is_number in columns for part in _json_member(key, cells[rows], is_number))
        return text_bytes(join_text(*parts, closing + "}\n"))[0].data

    return map_slices(lines, len(table))


def cells_of(values: pd.Series, zone_mark: str = "Z") -> pa.Array:
    """A column as the writers take it: a `Decimal` as plain text, and a time in ISO 8601."""
    if values.dtype == object:
        cells = [plain(value) if isinstance(value, Decimal) else value for value in values.where(values.notna(), None)]
        return pa.array(cells) if any(cell is not None for cell in cells) else pa.nulls(len(cells), TEXT)
    if values.dtype.kind != "M":
        return to_arrow(values)
    nanoseconds = values.dropna().to_numpy().view(np.int64)
    unit = next(unit for unit, size in (("ms", 10**6), ("us", 10**3), ("ns", 1)) if not (nanoseconds % size).any())
    spaced = to_arrow(values).cast(pa.timestamp(unit)).cast(TEXT)
    return pc.binary_join_element_wise(pc.binary_replace_slice(spaced, 10, 11, "T"), literal(zone_mark), literal(""))


def _csv_text(values: pa.Array) -> pa.Array:
    """Looking at the bytes first spares nearly every column the regular expressions."""
    cells = values.cast(TEXT)
    data, bounds = text_bytes(cells)
    lowest = data.min(initial=255)
    if len(data) and _FORMULA_STARTS[data.take(bounds[:-1], mode="clip")].any():
        cells = pc.replace_substring_regex(cells, r"^([-=+@\t\r])", r"'\1")
    if lowest < ord(" ") or data.max(initial=0) > ord("~"):
        steering = pc.match_substring_regex(cells, _CONTROLS).fill_null(False)
        cells = pc.replace_with_mask(
            cells, steering, pa.array(map(printable, cells.filter(steering).to_pylist()), TEXT)
        )
    if lowest <= ord(","):
        quoted = join_text('"', pc.replace_substring(cells, '"', '""'), '"')
        cells = pc.if_else(pc.match_substring_regex(cells, r'[",\r\n]'), quoted, cells)
    return cells


def _json_member(key: str, values: pa.Array, is_number: bool) -> list[str | pa.Array]:
    """Each part costs a pass over the rows, so a label's key is joined to its few distinct values."""
    if pa.types.is_dictionary(values.type) and len(values.dictionary) <= len(values):
        distinct = pa.concat_arrays([values.dictionary.cast(TEXT), pa.nulls(1, TEXT)])
        written = join_text(*_json_member(key, distinct, is_number))
        codes = values.indices.cast(pa.int32()).fill_null(len(values.dictionary))
        return [pa.DictionaryArray.from_arrays(codes, written, safe=False)]
    cells = values.cast(TEXT)
    if is_number or pa.types.is_integer(values.type) or pa.types.is_boolean(values.type):
        return [key, cells.fill_null("null")]
    is_null = cells.is_null().cast(pa.int8())
    opening, closing = (pa.DictionaryArray.from_arrays(is_null, marks, safe=False) for marks in (_OPENINGS, _CLOSINGS))
    return [key, opening, _json_escaped(cells), closing]


def _json_escaped(cells: pa.Array) -> pa.Array:
    data, _ = text_bytes(cells)
    for code in np.unique(data[(data < ord(" ")) | (data == ord('"')) | (data == ord("\\"))]).tolist()[::-1]:
        # Descending, so that the backslash is escaped before any is added.
        cells = pc.replace_substring(cells, chr(code), json.dumps(chr(code))[1:-1])
    return cells
