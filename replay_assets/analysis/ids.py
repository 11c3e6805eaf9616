"""What ID does the rule give each order signal, and is it the signal's own?"""

from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel

from replay_assets.analysis.checks import Check
from replay_assets.columns.arrays import TEXT, in_one_piece, spread, to_mask, to_series
from replay_assets.columns.content import slice_digests
from replay_assets.columns.parallel import map_in_order, slices
from replay_assets.columns.text_index import possibly_repeated
from replay_assets.model.settings import Policy
from replay_assets.model.shelf import Shelf
from replay_assets.model.signal_ids import SignalIds

_PLACE = ["line", "stream", "offset"]
_SLICES_AT_ONCE = 8


@dataclass(frozen=True)
class Ids:
    # One per row of `signals`; missing for a hold.
    clordid: pd.Series
    # It fails once for each ID fewer than there are order signals.
    check: Check

    @property
    def surplus(self) -> int:
        return self.check.failures


class _Origin(BaseModel):
    """What stored IDs were made from. The check names lines, so it stands only under the same `key`."""

    key: str
    check: Check
    digests: list[str]


def derive_ids(signals: pd.DataFrame, policy_json: Policy, shelf: Shelf, key: str) -> Ids:
    """Hashing each signal is the slowest finding of a large day, so only the slices that have changed are hashed."""
    table = shelf.load(name := repr(policy_json.id_rule))
    stored = pa.nulls(0, TEXT) if table is None else in_one_piece(table["clordid"])
    earlier = None if table is None else _Origin.model_validate_json(table.schema.metadata[b"origin"])
    if earlier and earlier.key == key:
        return Ids(to_series(stored), earlier.check)
    rule, is_order = SignalIds(signals, policy_json), pa.array(signals["intent"] != "hold")
    parts = list(slices(len(signals), _SLICES_AT_ONCE))
    digests = slice_digests([*rule.columns, is_order], parts)
    unchanged = [now == before for now, before in zip_longest(digests, earlier.digests if earlier else ())]

    def ids_of(number: int) -> pa.Array:
        rows = parts[number]
        if unchanged[number]:
            return stored[rows]
        return spread(rule.at(rows.start + np.flatnonzero(to_mask(is_order[rows]))), to_mask(is_order[rows]))

    ids = pa.concat_arrays(list(map_in_order(ids_of, range(len(parts)))))
    origin = _Origin(key=key, check=_are_unique(signals, ids), digests=digests)
    shelf.store(name, partial(pa.table, {"clordid": ids}, metadata={"origin": origin.model_dump_json()}))
    return Ids(to_series(ids), origin.check)


def _are_unique(signals: pd.DataFrame, ids: pa.Array) -> Check:
    rows = possibly_repeated(ids)
    suspects = signals[_PLACE].take(rows).assign(clordid=to_series(ids.take(rows)).array)
    shared = suspects[suspects["clordid"].duplicated(keep=False)].sort_values(["clordid", "offset"])
    return Check.of("deterministic_ids_are_unique", shared, len(shared) - shared["clordid"].nunique())
