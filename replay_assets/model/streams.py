"""Finding signals by stream and offset."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from replay_assets.columns.arrays import Ints, is_one_of
from replay_assets.columns.parallel import by_slices
from replay_assets.columns.rows import group_starts, only_where, rows_of

# Stands for a missing offset in an array of integers.
NO_OFFSET = np.iinfo(np.int64).min


def offsets_in(column: pd.Series) -> Ints:
    offsets: Ints = column.to_numpy(np.int64, na_value=NO_OFFSET)
    return offsets


def rows_by_stream(table: pd.DataFrame) -> Iterator[tuple[str | None, Ints | slice]]:
    streams = table["stream"].cat
    codes = streams.codes.to_numpy()
    order = slice(None) if len(codes) and codes.min() == codes.max() else np.argsort(codes, kind="stable")
    parts = [order] if isinstance(order, slice) else np.split(order, np.flatnonzero(group_starts(codes[order])))[1:]
    for rows in parts:
        code = codes[rows][0]
        yield (streams.categories[code] if code >= 0 else None), rows


class Streams:
    """An index of `signals`, whose rows are by stream and then offset."""

    def __init__(self, signals: pd.DataFrame) -> None:
        self.offsets = offsets_in(signals["offset"])
        streams = signals["stream"].cat
        codes = streams.codes.to_numpy()
        starts = np.flatnonzero(group_starts(codes)).tolist()
        self._spans = {
            streams.categories[codes[start]] if codes[start] >= 0 else None: slice(start, stop)
            for start, stop in zip(starts, [*starts[1:], len(codes)], strict=False)
        }

    def __len__(self) -> int:
        return len(self._spans)

    def span(self, stream: str | None) -> slice:
        return self._spans.get(stream, slice(0, 0))

    def row_after(self, stream: str | None, offset: int) -> int:
        """The row of the stream's first signal above this offset, or the stream's end."""
        span = self.span(stream)
        return int(span.start + np.searchsorted(self.offsets[span], offset, side="right"))

    def between(self, stream: str | None, after: int, up_to: int) -> slice:
        return slice(self.row_after(stream, after), self.row_after(stream, max(after, up_to)))

    def references(self, signals: pd.DataFrame) -> Ints:
        """The row that each cancel or replace refers to; -1 for none."""
        return only_where(is_one_of(signals["intent"], ["cancel", "replace"]), self.rows(signals, "ref_offset"))

    def rows(self, table: pd.DataFrame, column: str = "offset") -> Ints:
        """The signal that each row of a table names by its stream and this column; -1 for none."""
        offsets, found = table[column].array, np.empty(len(table), np.int32)
        for stream, rows in rows_by_stream(table):
            own = offsets[rows]
            found[rows] = by_slices(partial(self._within, self.span(stream), own), len(own), np.int32)
        return found

    def _within(self, span: slice, offsets: ExtensionArray, part: slice) -> Ints:
        named = np.flatnonzero(~offsets[part].isna())
        rows = rows_of(offsets[part].take(named).to_numpy(np.int64), self.offsets[span])
        found = np.full(part.stop - part.start, -1, np.int32)
        found[named] = only_where(rows >= 0, rows + np.int32(span.start))
        return found
