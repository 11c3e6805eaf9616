"""The ID rule applied to rows of `signals`."""

import pandas as pd
import pyarrow as pa

from replay_assets.columns.arrays import TEXT, Ints, join_text, to_arrow
from replay_assets.columns.digests import as_hex, digests_of
from replay_assets.columns.parallel import slices
from replay_assets.model.evidence import RULE_FIELD
from replay_assets.model.id_rule import IdRule, as_uuid
from replay_assets.model.settings import Policy


class SignalIds:
    def __init__(self, signals: pd.DataFrame, policy: Policy) -> None:
        self._rule = policy.id_rule
        names = [RULE_FIELD + name if RULE_FIELD + name in signals else name for name in self._rule.fields]
        self.columns = [to_arrow(signals[name]) if name in signals else pa.nulls(len(signals), TEXT) for name in names]

    def at(self, rows: Ints) -> pa.Array:
        return written_as_ids(self.digests_at(rows), self._rule)

    def digests_at(self, rows: Ints) -> pa.Array:
        """They take a third of the memory that the IDs do."""
        rule = self._rule

        def digests(part: slice) -> pa.Array:
            texts = join_text(*(column.take(rows[part]) for column in self.columns), separator=rule.sep)
            return digests_of(texts, rule.hash, rule.hex_len)

        return pa.concat_arrays([digests(part) for part in slices(len(rows))])


def written_as_ids(digests: pa.Array, rule: IdRule) -> pa.Array:
    ids = as_hex(digests, rule.hex_len, rule.prefix)
    return pa.array((digits and as_uuid(digits) for digits in ids.to_pylist()), TEXT) if rule.uuid else ids
