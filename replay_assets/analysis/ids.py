"""What ID does the rule give each order signal, and is it the signal's own?"""

import json
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.analysis.checks import Check
from replay_assets.columns.arrays import TEXT, to_arrow, to_frame, to_series
from replay_assets.columns.parallel import map_in_order, slices
from replay_assets.columns.text_index import possibly_repeated
from replay_assets.model.settings import Policy
from replay_assets.model.shelf import Shelf
from replay_assets.model.signal_ids import SignalIds

_PLACE = ["line", "stream", "offset"]
# Enough to be worth a process each.
_SLICES_AT_ONCE = 8


@dataclass(frozen=True)
class Ids:
    # One per row of `signals`; missing for a hold.
    clordid: pd.Series
    # How many fewer IDs there are than order signals.
    surplus: int
    check: Check

    @classmethod
    def from_table(cls, table: pa.Table) -> "Ids":
        check = Check(**json.loads(table.schema.metadata[b"check"]))
        return cls(to_frame(table)["clordid"], check.failures, check)

    def as_table(self) -> pa.Table:
        return pa.table({"clordid": to_arrow(self.clordid)}, metadata={"check": json.dumps(asdict(self.check))})


def derive_ids(signals: pd.DataFrame, policy_json: Policy, shelf: Shelf, key: str) -> Ids:
    """Hashing each signal is the slowest finding of a large day, so it is kept."""
    if (table := shelf.load(key)) is not None:
        return Ids.from_table(table)
    ids = _hashed(signals, policy_json)
    shelf.store(key, ids.as_table)
    return ids


def _hashed(signals: pd.DataFrame, policy: Policy) -> Ids:
    rule, is_order = SignalIds(signals, policy), (signals["intent"] != "hold").to_numpy()

    def ids_of(rows: slice) -> pa.Array:
        ids = rule.at(rows.start + np.flatnonzero(is_order[rows]))
        return pc.replace_with_mask(pa.nulls(rows.stop - rows.start, TEXT), pa.array(is_order[rows]), ids)

    ids = pa.concat_arrays(list(map_in_order(ids_of, slices(len(signals), _SLICES_AT_ONCE))))
    rows = possibly_repeated(ids)
    suspects = signals[_PLACE].take(rows).assign(clordid=to_series(ids.take(rows)).array)
    shared = suspects[suspects["clordid"].duplicated(keep=False)].sort_values(["clordid", "offset"])
    surplus = len(shared) - shared["clordid"].nunique()
    return Ids(to_series(ids), surplus, Check.of("deterministic_ids_are_unique", shared, surplus))
