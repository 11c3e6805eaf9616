"""The ID rule applied to rows of `signals`."""

import pandas as pd
import pyarrow as pa

from replay_assets.columns.arrays import TEXT, Ints, join_text, to_arrow
from replay_assets.columns.digests import hex_digests
from replay_assets.columns.parallel import slices
from replay_assets.model.evidence import RULE_FIELD
from replay_assets.model.id_rule import as_uuid
from replay_assets.model.settings import Policy


class SignalIds:
    def __init__(self, signals: pd.DataFrame, policy: Policy) -> None:
        self._rule = policy.id_rule
        names = [RULE_FIELD + name if RULE_FIELD + name in signals else name for name in self._rule.fields]
        self.columns = [to_arrow(signals[name]) if name in signals else pa.nulls(len(signals), TEXT) for name in names]

    def at(self, rows: Ints) -> pa.Array:
        rule = self._rule

        def ids_of(part: slice) -> pa.Array:
            texts = join_text(*(column.take(rows[part]) for column in self.columns), separator=rule.sep)
            return hex_digests(texts, rule.hash, rule.hex_len, rule.prefix)

        ids = pa.concat_arrays([ids_of(part) for part in slices(len(rows))])
        return pa.array(map(as_uuid, ids.to_pylist()), TEXT) if rule.uuid else ids
