"""Telling which slices of a table are as they were in an earlier run."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from replay_assets.columns.arrays import TEXT, text_bytes, to_mask


def slice_digests(columns: Sequence[pa.Array], parts: Iterable[slice]) -> list[str]:
    """For columns of texts, labels, flags and integers. Appended rows leave an earlier slice's digest as it is."""

    def digest(rows: slice) -> str:
        state = xxhash.xxh3_128()
        for column in columns:
            for content in _contents(column[rows]):
                state.update(f"{column.type} {content.nbytes}".encode())
                state.update(content)
        return state.hexdigest()

    return list(map(digest, parts))


def _contents(column: pa.Array) -> Iterator[memoryview]:
    if pa.types.is_dictionary(column.type):
        yield from _contents(column.indices)
        yield from _contents(column.dictionary[: (pc.max(column.indices).as_py() or 0) + 1])
        return
    yield to_mask(column.is_valid()).data
    if column.type == TEXT:
        yield from (numbers.data for numbers in text_bytes(column))
    elif column.null_count < len(column):
        yield to_mask(column).data if column.type == pa.bool_() else column.fill_null(0).to_numpy().data
