"""Moving columns between pandas, Arrow and NumPy without copying them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.columns.parallel import map_in_order

Ints: TypeAlias = npt.NDArray[np.integer[Any]]
Mask: TypeAlias = npt.NDArray[np.bool_]

TEXT = pa.large_string()
NO_TEXT = pa.scalar(None, TEXT)

_ROWS_PER_PAIR = 8


def literal(text: str) -> pa.Scalar:
    return pa.scalar(text, TEXT)


def to_arrow(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, names = column.cat.codes.to_numpy(), to_arrow(pd.Series(column.cat.categories, dtype="str"))
        return pa.DictionaryArray.from_arrays(where_valid(codes, codes >= 0), names, safe=False)
    if column.dtype.kind == "M":
        return where_valid(column.to_numpy(), column.notna().to_numpy())
    array = pa.array(column)
    return in_one_piece(array) if isinstance(array, pa.ChunkedArray) else array


def in_one_piece(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def to_text(column: pd.Series) -> pa.Array:
    return to_arrow(column).cast(TEXT)


def to_frame(table: pa.Table) -> pd.DataFrame:
    frame: pd.DataFrame = table.to_pandas(split_blocks=True, use_threads=False)
    return frame


def to_rows(table: pd.DataFrame, rows: Ints) -> list[dict[str, Any]]:
    """A few rows as Python values, with None for a missing one."""
    cells = [to_arrow(pick(column, rows)).to_pylist() for _, column in table.items()] if len(rows) else []
    return [dict(zip(table.columns, row, strict=True)) for row in zip(*cells, strict=True)]


def text_rows(table: pd.DataFrame, rows: Ints) -> list[dict[str, str]]:
    return [{name: "" if cell is None else str(cell) for name, cell in row.items()} for row in to_rows(table, rows)]


def to_series(array: pa.Array) -> pd.Series:
    """A dictionary's values must be distinct."""
    if array.type == TEXT:
        return pd.Series(pd.array(array, dtype="str"), copy=False)
    if not pa.types.is_dictionary(array.type):
        return to_frame(pa.table({"column": array}))["column"]
    kind = pd.CategoricalDtype()
    # As unpickling does. The constructor would make a Python object of each category, to see that none is repeated.
    kind.__setstate__({"categories": pd.Index(to_series(array.dictionary).array), "ordered": False})  # type: ignore[attr-defined]
    return pd.Series(pd.Categorical.from_codes(label_codes(array), dtype=kind, validate=False), copy=False)


def label_codes(labelled: pa.Array) -> Ints:
    """-1 for a null."""
    codes: Ints = (labelled.indices.fill_null(-1) if labelled.null_count else labelled.indices).to_numpy()
    return codes


def to_mask(flags: pa.Array) -> Mask:
    """A null counts as false."""
    flags = flags.fill_null(False) if flags.null_count else flags
    bits = np.frombuffer(flags.buffers()[1] or b"", np.uint8)
    return np.unpackbits(bits, count=flags.offset + len(flags), bitorder="little")[flags.offset :].view(bool)


def raw_values(array: pa.Array) -> npt.NDArray[np.uint8]:
    """The bytes of values that have a fixed width. Those of a null can be anything."""
    width = array.type.byte_width
    return np.frombuffer(array.buffers()[1] or b"", np.uint8)[array.offset * width :][: len(array) * width]


def where_valid(values: npt.NDArray[Any], valid: Mask) -> pa.Array:
    """Numbers or times as an Arrow array that is null elsewhere; several times faster than `pa.array(mask=...)`."""
    buffers = [
        pa.py_buffer(np.packbits(valid, bitorder="little")),
        pa.py_buffer(np.ascontiguousarray(values).view(np.uint8)),
    ]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def take_or_null(values: pa.Array, rows: Ints) -> pa.Array:
    """The row -1 gives a null."""
    return values.take(where_valid(rows, rows >= 0))


def labels(codes: Ints, names: Sequence[str]) -> pd.Series:
    """A categorical column; the code -1 is a missing value."""
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(list(names), dtype="str"), validate=False), copy=False)


def code_type(categories: int) -> np.dtype[Any]:
    """The narrowest type for the codes of so many categories, as pandas would choose it."""
    return np.min_scalar_type(-categories - 2)


def compacted(column: pa.Array) -> pa.Array:
    """A dictionary column without the values that none of its rows has."""
    if not pa.types.is_dictionary(column.type):
        return column
    is_used = np.zeros(len(column.dictionary), bool)
    is_used[pc.unique(column.indices).drop_null().to_numpy()] = True
    # Where only the last values go, as is usual, the codes stay.
    keeps_codes = is_used[: np.count_nonzero(is_used)].all()
    codes = (
        column.indices if keeps_codes else pa.array(np.cumsum(is_used) - 1, column.indices.type).take(column.indices)
    )
    return pa.DictionaryArray.from_arrays(codes, column.dictionary.filter(is_used), safe=False)


def text_bytes(text: pa.Array) -> tuple[npt.NDArray[np.uint8], Ints]:
    """The bytes of all values, and the len + 1 positions between which each lies."""
    if pa.types.is_fixed_size_binary(text.type):
        return raw_values(text), np.arange(len(text) + 1) * text.type.byte_width
    _, offsets, data = text.buffers()
    if not len(text) or data is None:
        return np.zeros(0, np.uint8), np.zeros(len(text) + 1, np.int64)
    bounds = np.frombuffer(offsets, np.int64, len(text) + 1, 8 * text.offset)
    return np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]


def spread(values: pa.Array, rows: Mask) -> pa.Array:
    """The values in the flagged rows, and null in the others."""
    return values.take(where_valid(np.cumsum(rows, dtype=np.int32) - 1, rows))


def join_text(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    """Concatenate row by row; a null is empty."""
    merged = list(parts[:1])
    for part in parts[1:]:
        pair = _as_one_part(merged[-1], part, separator)
        merged[-1:] = [merged[-1], part] if pair is None else [pair]
    columns = [literal(part) if isinstance(part, str) else part.cast(TEXT) for part in merged]
    return pc.binary_join_element_wise(*columns, literal(separator), null_handling="replace")


def _as_one_part(left: pa.Array | str, right: pa.Array | str, separator: str) -> pa.Array | str | None:
    """Each part costs a pass over the rows, so constants and columns with few labels are joined beforehand."""
    if isinstance(left, str):
        if isinstance(right, str):
            return left + separator + right
        left = _constant(left, len(right))
    right = _constant(right, len(left)) if isinstance(right, str) else right
    if not (isinstance(left, pa.DictionaryArray) and isinstance(right, pa.DictionaryArray)):
        return None
    width = len(right.dictionary) + 1
    if (count := (len(left.dictionary) + 1) * width) * _ROWS_PER_PAIR > len(left):
        return None
    lefts, rights = np.divmod(np.arange(count), width)
    pairs = join_text(
        take_or_null(left.dictionary, lefts - 1), take_or_null(right.dictionary, rights - 1), separator=separator
    )
    first, second = (label_codes(side).astype(np.int32) + 1 for side in (left, right))
    return pa.DictionaryArray.from_arrays(first * width + second, pairs, safe=False)


def _constant(text: str, count: int) -> pa.Array:
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int8), pa.array([text], TEXT))


def per_distinct(values: pa.Array, convert: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Convert a column; a dictionary column has each distinct value converted once."""
    if pa.types.is_dictionary(values.type) and len(values.dictionary) <= len(values):
        return convert(values.dictionary).take(values.indices)
    return convert(values.dictionary_decode() if pa.types.is_dictionary(values.type) else values)


def is_in(texts: pa.Array, choices: Iterable[str]) -> Mask:
    if pa.types.is_dictionary(texts.type):
        return _has_code(label_codes(texts), is_in(texts.dictionary, choices))
    return to_mask(pc.is_in(texts.cast(TEXT), pa.array(list(choices), TEXT)))


def is_one_of(column: pd.Series, choices: Iterable[str]) -> Mask:
    """`isin` for a few labels, at a fraction of its cost."""
    return _has_code(column.array.codes, is_in(pa.array(column.cat.categories, TEXT), choices))


def _has_code(codes: Ints, is_chosen: Mask) -> Mask:
    found = np.zeros(len(codes), bool)
    for code in np.flatnonzero(is_chosen).tolist():
        found |= codes == code
    return found


def has_several(column: pd.Series) -> bool:
    """Whether the rows have more than one label."""
    return len(column.cat.categories) > 1 and column.nunique() > 1


def take_rows(table: pd.DataFrame, rows: Ints) -> pd.DataFrame:
    """`take`, for many rows of many columns."""
    columns = map_in_order(lambda name: table[name].array.take(rows), table.columns)
    return pd.DataFrame(dict(zip(table.columns, columns, strict=True)), table.index.take(rows), copy=False)


def pick(column: pd.Series, rows: Ints) -> pd.Series:
    """The column at `rows`, numbered from 0; the row -1 gives a missing value."""
    return pd.Series(column.array.take(rows, allow_fill=True), copy=False)
