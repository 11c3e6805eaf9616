"""A table is declared once, as a dataclass: its fields are the columns, and its instances are the rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from decimal import Decimal
from enum import Enum, auto
from functools import cached_property
from operator import attrgetter
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from replay_assets.columns.amounts import plain
from replay_assets.columns.arrays import TEXT, Ints, in_one_piece, labels, pick, to_arrow, to_series
from replay_assets.columns.dictionaries import concatenate
from replay_assets.columns.parallel import SLICE_ROWS, map_in_order

Row = TypeVar("Row")


class Kind(Enum):
    """How a frame holds a column. In a row, a time is nanoseconds since 1970 and a missing value is None."""

    # Mostly distinct, like IDs: `str`. A column that no source fills is an empty categorical.
    TEXT = auto()
    # Text with few distinct values: categorical.
    LABEL = auto()
    # `int64` or `int32`; `Int64` where it may be missing.
    INTEGER = auto()
    FLAG = auto()
    # `datetime64[ns]`, in UTC if the evidence has zones.
    TIME = auto()
    # Millions of exact numbers that are only compared: a categorical of plain decimal text, "40.8" and never "40.80".
    AMOUNT = auto()
    # Exact numbers that are added and sorted: `Decimal` objects.
    DECIMAL = auto()


def column(kind: Kind, meaning: str, *, required: bool = False) -> Any:
    default = MISSING if required else False if kind is Kind.FLAG else None
    return field(default=default, metadata={"kind": kind, "meaning": meaning})


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    meaning: str


class Table(Generic[Row]):
    def __init__(self, row: type[Row]) -> None:
        self.row = row
        declared = fields(row)  # type: ignore[arg-type]
        self.columns = {item.name: Column(item.name, **item.metadata) for item in declared if item.metadata}

    def conform(self, filled: pd.DataFrame | Mapping[str, Any]) -> pd.DataFrame:
        """The frame with every column in order; those that were not filled are empty. Other columns follow."""
        given = pd.DataFrame(filled, copy=False).reset_index(drop=True)
        absent = {item.kind for item in self.columns.values() if item.name not in given}
        blanks = {kind: _blank(kind, len(given)) for kind in absent}
        ours = {name: given[name] if name in given else blanks[item.kind] for name, item in self.columns.items()}
        return pd.DataFrame(ours | {name: given[name] for name in given if name not in ours}, copy=False)

    def empty(self) -> pd.DataFrame:
        return self._empty.copy(deep=False)

    def concat(self, frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
        """The rows of conforming frames, one after another."""
        parts = [frame for frame in frames if len(frame)]
        if len(parts) < 2:
            return parts[0] if parts else self.empty()
        names = [name for name in map(str, parts[0]) if any(part[name].notna().any() for part in parts)]

        def joined(name: str) -> pd.Series:
            return self._joined(name, [part[name] for part in parts])

        columns = map_in_order(joined, names) if sum(map(len, parts)) > SLICE_ROWS else map(joined, names)
        return self.conform(dict(zip(names, columns, strict=True)))

    def frame(self, rows: Sequence[Row]) -> pd.DataFrame:
        if not rows:
            return self.empty()
        cells = {name: list(map(attrgetter(name), rows)) for name in self.columns}
        return self.conform({name: _filled(self.columns[name].kind, values) for name, values in cells.items()})

    def rows(self, frame: pd.DataFrame, at: Ints | None = None) -> list[Row]:
        """All rows, or those with these numbers. It is for the few that go through plain Python."""
        if not len(frame if at is None else at):
            return []
        cells = {}
        for name, item in self.columns.items():
            values = frame[name] if at is None else pick(frame[name], at)
            if values.any() if item.kind is Kind.FLAG else values.notna().any():
                cells[name] = _cells(item.kind, values)
        return [self.row(**dict(zip(cells, values, strict=True))) for values in zip(*cells.values(), strict=True)]

    def to_arrow(self, frame: pd.DataFrame) -> pa.Table:
        def cells(item: Column) -> pa.Array:
            if item.kind is not Kind.DECIMAL:
                return to_arrow(frame[item.name])
            return pa.array([None if value is None else str(value) for value in frame[item.name].tolist()], TEXT)

        return pa.table({name: cells(item) for name, item in self.columns.items()})

    def from_arrow(self, table: pa.Table) -> pd.DataFrame:
        def cells(item: Column) -> pd.Series:
            array = in_one_piece(table[item.name])
            if item.kind is Kind.DECIMAL:
                return _filled(item.kind, decimals(to_series(array.dictionary_encode())))
            return _nullable(array) if item.kind is Kind.INTEGER else to_series(array)

        return self.conform({name: cells(item) for name, item in self.columns.items()}) if len(table) else self.empty()

    @cached_property
    def _empty(self) -> pd.DataFrame:
        return self.conform({})

    def _joined(self, name: str, pieces: list[pd.Series]) -> pd.Series:
        kind = self.columns[name].kind if name in self.columns else Kind.LABEL
        if kind in (Kind.LABEL, Kind.AMOUNT):
            return concatenate([to_arrow(piece.astype("category")) for piece in pieces])
        if kind is Kind.TEXT:
            return concatenate([to_arrow(piece).cast(TEXT) for piece in pieces])
        return pd.concat(pieces, ignore_index=True)


def _blank(kind: Kind, length: int) -> pd.Series:
    match kind:
        case Kind.INTEGER:
            return pd.Series(pd.arrays.IntegerArray(np.zeros(length, np.int64), np.ones(length, bool)), copy=False)
        case Kind.FLAG:
            return pd.Series(np.zeros(length, bool), copy=False)
        case Kind.TIME:
            return pd.Series(np.full(length, "NaT", "datetime64[ns]"), copy=False)
        case Kind.DECIMAL:
            return pd.Series([None] * length, dtype=object)
        case _:
            return labels(np.full(length, -1, np.int8), [])


def _filled(kind: Kind, values: list[Any]) -> pd.Series:
    match kind:
        case Kind.TEXT:
            return to_series(pa.array(values, TEXT))
        case Kind.LABEL:
            return to_series(pa.array(values, TEXT).dictionary_encode())
        case Kind.AMOUNT:
            return _filled(Kind.LABEL, [None if value is None else plain(value) for value in values])
        case Kind.TIME:
            return to_series(pa.array(values, pa.timestamp("ns")))
        case Kind.INTEGER:
            return _nullable(pa.array(values, pa.int64()))
        case Kind.FLAG:
            return pd.Series(values, dtype=bool)
        case Kind.DECIMAL:
            return pd.Series(np.fromiter(values, object, len(values)), dtype=object)


def _nullable(integers: pa.Array) -> pd.Series:
    return pd.Series(integers.to_pandas(types_mapper=lambda _: pd.Int64Dtype()))


def _cells(kind: Kind, values: pd.Series) -> Iterable[Any]:
    if kind is Kind.DECIMAL:
        return values.tolist()
    if kind is Kind.AMOUNT:
        return decimals(values)
    if kind is Kind.LABEL:
        return _per_label(values, str)
    array = to_arrow(values)
    cells: list[Any] = (array.cast(pa.int64()) if kind is Kind.TIME else array).to_pylist()
    return cells


def decimals(amounts: pd.Series) -> list[Decimal | None]:
    """An AMOUNT column's values."""
    return _per_label(amounts, Decimal)


def _per_label(values: pd.Series, convert: Any) -> list[Any]:
    """A few rows of a large table do not pay for all of its categories."""
    coded = values.astype("category").cat
    codes, used = pd.factorize(coded.codes.to_numpy())
    texts = coded.categories.array.take(used, allow_fill=True)
    distinct = np.array([convert(text) if code >= 0 else None for code, text in zip(used, texts, strict=True)], object)
    cells: list[Any] = distinct[codes].tolist()
    return cells


def texts(values: pd.Series) -> list[str | None]:
    """A LABEL column's values."""
    return _per_label(values, str)
