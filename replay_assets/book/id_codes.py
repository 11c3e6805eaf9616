"""A ClOrdID's code is the row of the first message that has it, or -1.

Logs grow at the end, so most of the codes that the last run found still stand.
"""

from functools import cached_property, partial

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from replay_assets.columns.arrays import Ints, in_one_piece, to_mask
from replay_assets.columns.content import slice_digests
from replay_assets.columns.parallel import slices
from replay_assets.columns.rows import follow
from replay_assets.columns.text_index import TextIndex, possibly_among
from replay_assets.model.shelf import Shelf

# Fewer are coded in less time than it takes to store them.
STORED_FROM_MESSAGES = 200_000
# It pays to index all messages once one in so many is looked for.
_MANY_FROM_ONE_IN = 16


class _Origin(BaseModel):
    """What stored codes were made from. Each digest stands for a slice of the texts."""

    message_count: int
    sent_digests: list[str]
    asked_digests: list[str]


class IdCodes:
    def __init__(self, sent: pa.Array, shelf: Shelf | None) -> None:
        self._sent, self._shelf = sent, shelf if len(sent) >= STORED_FROM_MESSAGES else None

    def find(self, asked: pa.Array) -> Ints:
        if asked.null_count == len(asked):
            return np.full(len(asked), -1, np.int32)
        if len(asked) * _MANY_FROM_ONE_IN > len(self._sent):
            return self._index.codes if asked is self._sent else self._index.find(asked)
        rows = possibly_among(self._sent, asked).astype(np.int32)
        return follow(rows, TextIndex(self._sent.take(rows)).find(asked))

    def of_column(self, name: str, asked: pa.Array) -> Ints:
        """As `find`, with the codes kept under this name for the next run."""
        if not self._shelf:
            return self.find(asked)
        digests = self._sent_digests if asked is self._sent else _digests(asked)
        origin = _Origin(message_count=len(self._sent), sent_digests=self._sent_digests, asked_digests=digests)
        stored = self._shelf.load(name)
        earlier = None if stored is None else _Origin.model_validate_json(stored.schema.metadata[b"origin"])
        if earlier == origin:
            return _codes_in(stored)
        if earlier and self._has_only_grown(earlier):
            codes = self._renewed(_codes_in(stored), earlier, origin, asked)
        else:
            codes = self.find(asked)
        self._shelf.store_later(name, partial(pa.table, {"code": codes}, metadata={"origin": origin.model_dump_json()}))
        return codes

    @cached_property
    def _index(self) -> TextIndex:
        return TextIndex(self._sent)

    @cached_property
    def _sent_digests(self) -> list[str]:
        return _digests(self._sent)

    def _has_only_grown(self, earlier: _Origin) -> bool:
        *whole, last = slices(earlier.message_count)
        return earlier.sent_digests == [*self._sent_digests[: len(whole)], *_digests(self._sent[last])]

    def _renewed(self, stored: Ints, earlier: _Origin, now: _Origin, asked: pa.Array) -> Ints:
        codes, is_open = np.full(len(asked), -1, np.int32), np.ones(len(asked), bool)
        for rows, before, digest in zip(slices(len(asked)), earlier.asked_digests, now.asked_digests, strict=False):
            if before == digest:
                codes[rows] = stored[rows]
                # A new message may have an ID that none had.
                is_open[rows] = now.message_count > earlier.message_count and stored[rows] < 0
        open_rows = np.flatnonzero(is_open & to_mask(asked.is_valid()))
        codes[open_rows] = self.find(asked.take(open_rows))
        return codes


def _codes_in(stored: pa.Table) -> Ints:
    codes: Ints = in_one_piece(stored["code"]).to_numpy()
    return codes


def _digests(texts: pa.Array) -> list[str]:
    return slice_digests([texts], slices(len(texts)))
