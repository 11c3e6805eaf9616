"""The venue's clock may be off the sender's. The rules compare times on the sender's."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from replay_assets.book.limits import SECOND
from replay_assets.columns.arrays import Ints, is_one_of, pick
from replay_assets.columns.parallel import slices
from replay_assets.model.evidence import Said

_SAMPLE = 5000
# A few slow answers are no proof that a clock is ahead.
_LEAST_SAMPLE = 3
_SHARES_CLOCK_WITH = {"executions": "acks", "drop_copy": "fix"}


def clock_leads(messages: pd.DataFrame, events: pd.DataFrame, about: Ints) -> dict[str, int]:
    """How far each source's clock is ahead, judged by its quickest answers to IDs that were sent once."""
    is_answer = is_one_of(events["kind"], [Said.ACCEPTED, Said.REPLACED])
    is_telling = is_answer & events["time"].notna().to_numpy() & (about >= 0)
    step = np.count_nonzero(is_telling) // _SAMPLE + 1
    rows = np.concatenate([part.start + np.flatnonzero(is_telling[part])[::step] for part in slices(len(events))])
    delays = (pick(events["time"], rows) - pick(messages["sent_at"], about[rows])).astype(np.int64)
    leads = {}
    for source, own in delays.groupby(pick(events["source"], rows), observed=True):
        quickest, usual = (int(own.quantile(share, interpolation="lower")) for share in (0.01, 0.5))
        is_behind, is_ahead = usual < 0, quickest > SECOND and len(own) >= _LEAST_SAMPLE
        leads[str(source)] = quickest if (is_behind or is_ahead) and usual - quickest <= SECOND else 0
    shared = {source: leads.get(other, 0) for source, other in _SHARES_CLOCK_WITH.items()}
    return {source: lead for source, lead in (shared | leads).items() if lead}


def on_senders_clock(events: pd.DataFrame, leads: Mapping[str, int]) -> pd.DataFrame:
    if not leads:
        return events
    sources = events["source"].cat
    lead = np.array([*(leads.get(source, 0) for source in sources.categories), 0], "timedelta64[ns]")[sources.codes]
    return events.assign(time=events["time"] - lead)
