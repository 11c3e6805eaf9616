"""The CSV writer and the key=value writer."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.analysis.figures import Figures
from replay_assets.columns.arrays import TEXT, join_text, per_distinct, text_bytes, to_arrow
from replay_assets.columns.parallel import map_slices
from replay_assets.reports.formats import figure_text

Chunk = bytes | memoryview

_FORMULA_STARTS = np.isin(np.arange(256), list(b"=+-@\t\r"))


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["text", "integer", "decimal"]
    meaning: str


@dataclass(frozen=True)
class Report:
    """A file's bytes, which are made only as they are read, and what it says in figures."""

    chunks: Iterable[Chunk]
    figures: Figures = field(default_factory=dict)
    rows: int | None = None


def pairs_report(figures: Figures) -> Report:
    return Report(["".join(f"{key}={figure_text(value)}\n" for key, value in figures.items()).encode()], figures)


def csv_report(table: pd.DataFrame, columns: Sequence[Column], figures: Figures) -> Report:
    arrays = [to_arrow(table[column.name]) for column in columns]
    return Report(csv_chunks(columns, len(table), lambda rows: [array[rows] for array in arrays]), figures, len(table))


def csv_chunks(columns: Sequence[Column], count: int, cells_of: Callable[[slice], list[pa.Array]]) -> Iterator[Chunk]:
    """`cells_of` gives the columns for a range of the `count` source rows, so no whole table need be built."""

    def lines(rows: slice) -> Chunk:
        cells = [
            per_distinct(values, _text_cells) if column.kind == "text" else values
            for column, values in zip(columns, cells_of(rows), strict=True)
        ]
        # Turning each row's closing comma into its newline saves a second pass over the text.
        joined, bounds = text_bytes(join_text(*cells, "", separator=","))
        joined[bounds[1:] - 1] = ord("\n")
        return joined.data

    yield (",".join(column.name for column in columns) + "\n").encode()
    yield from map_slices(lines, count)


def _text_cells(values: pa.Array) -> pa.Array:
    """Looking at the bytes first spares nearly every column the regular expressions."""
    cells = values.cast(TEXT)
    data, bounds = text_bytes(cells)
    if len(data) and _FORMULA_STARTS[data.take(bounds[:-1], mode="clip")].any():
        cells = pc.replace_substring_regex(cells, r"^([-=+@\t\r])", r"'\1")
    if data.min(initial=255) <= ord(","):
        quoted = join_text('"', pc.replace_substring(cells, '"', '""'), '"')
        cells = pc.if_else(pc.match_substring_regex(cells, r'[",\r\n]'), quoted, cells)
    return cells
