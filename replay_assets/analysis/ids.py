"""What ID does the rule give each order signal, and is it the signal's own?"""

from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel

from replay_assets.analysis.checks import Check
from replay_assets.columns.arrays import Ints, Mask, in_one_piece, spread, take_or_null, to_mask, to_series
from replay_assets.columns.content import slice_digests
from replay_assets.columns.parallel import map_in_order, slices
from replay_assets.columns.text_index import possibly_repeated
from replay_assets.model.id_rule import IdRule
from replay_assets.model.settings import Policy
from replay_assets.model.shelf import Shelf
from replay_assets.model.signal_ids import SignalIds, written_as_ids

_PLACE = ["line", "stream", "offset"]
_SLICES_AT_ONCE = 8


@dataclass(frozen=True)
class Ids:
    rule: IdRule
    # One per row of `signals`; missing for a hold.
    digests: pa.Array
    # It fails once for each ID fewer than there are order signals.
    check: Check

    def at(self, rows: Ints) -> pa.Array:
        """A hold and the row -1 have none."""
        return written_as_ids(take_or_null(self.digests, rows), self.rule)

    @property
    def is_order(self) -> Mask:
        return to_mask(self.digests.is_valid())

    @property
    def order_signals(self) -> int:
        return int(len(self.digests) - self.digests.null_count)

    @property
    def surplus(self) -> int:
        return self.check.failures


class _Origin(BaseModel):
    """What stored IDs were made from. The check names lines, so it stands only under the same `key`."""

    key: str
    check: Check
    # A hash of each slice of the signals
    contents: list[str]


def derive_ids(signals: pd.DataFrame, policy_json: Policy, shelf: Shelf, key: str) -> Ids:
    """Hashing each signal is the slowest finding of a large day, so only the slices that have changed are hashed."""
    rule = policy_json.id_rule
    table = shelf.load(name := repr(rule))
    stored = pa.nulls(0) if table is None else in_one_piece(table["digest"])
    earlier = None if table is None else _Origin.model_validate_json(table.schema.metadata[b"origin"])
    if earlier and earlier.key == key:
        return Ids(rule, stored, earlier.check)
    signal_ids, is_order = SignalIds(signals, policy_json), pa.array(signals["intent"] != "hold")
    parts = list(slices(len(signals), _SLICES_AT_ONCE))
    contents = slice_digests([*signal_ids.columns, is_order], parts)
    unchanged = [now == before for now, before in zip_longest(contents, earlier.contents if earlier else ())]

    def digests_of(number: int) -> pa.Array:
        rows = parts[number]
        if unchanged[number]:
            return stored[rows]
        orders = to_mask(is_order[rows])
        return spread(signal_ids.digests_at(rows.start + np.flatnonzero(orders)), orders)

    digests = pa.concat_arrays(list(map_in_order(digests_of, range(len(parts)))))
    origin = _Origin(key=key, check=_are_unique(signals, digests, rule), contents=contents)
    shelf.store_later(name, partial(pa.table, {"digest": digests}, metadata={"origin": origin.model_dump_json()}))
    return Ids(rule, digests, origin.check)


def _are_unique(signals: pd.DataFrame, digests: pa.Array, rule: IdRule) -> Check:
    rows = possibly_repeated(digests)
    suspects = signals[_PLACE].take(rows).assign(clordid=to_series(written_as_ids(digests.take(rows), rule)).array)
    shared = suspects[suspects["clordid"].duplicated(keep=False)].sort_values(["clordid", "offset"])
    return Check.of("deterministic_ids_are_unique", shared, len(shared) - shared["clordid"].nunique())
