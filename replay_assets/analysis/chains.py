"""Which cancels and replaces named an order that the venue never had?"""

import numpy as np
import pandas as pd

from replay_assets.columns.arrays import labels
from replay_assets.columns.rows import flag_rows, holds_at


def find_broken_chains(sent: pd.DataFrame, verdicts: pd.DataFrame) -> pd.DataFrame:
    """One row per broken message, by run name, offset and time. `row` is its row in `sent`."""
    ids, origs = verdicts["id_code"].to_numpy(), verdicts["orig_code"].to_numpy()
    maybe_accepted = flag_rows(ids[verdicts["verdict"] != "rejected"], len(sent))
    rows = np.flatnonzero((sent["msg_type"] != "new").to_numpy() & ~holds_at(maybe_accepted, origs))
    rows = rows[np.lexsort((sent["offset"].to_numpy()[rows], sent["run_id"].cat.codes.to_numpy()[rows]))]
    broken = sent[["run_id", "clordid", "offset", "msg_type", "orig_clordid"]].take(rows).reset_index(drop=True)
    return broken.assign(reason=labels((origs[rows] >= 0).astype(np.int8), ("unknown_orig", "orig_rejected")), row=rows)
