"""What did the venue really accept twice?"""

import numpy as np
import pandas as pd

from replay_assets.columns.amounts import Amounts, notional
from replay_assets.columns.arrays import pick
from replay_assets.columns.rows import first_of_group, group_starts


def find_duplicates(repeats: pd.DataFrame, sent: pd.DataFrame, verdicts: pd.DataFrame) -> pd.DataFrame:
    """One row per accepted message after an offset's first, by offset. `row` is its row in `sent`."""
    rows = repeats["row"].to_numpy()
    rows = rows[(verdicts["verdict"] == "accepted").to_numpy()[rows]]
    offsets = sent["offset"].to_numpy()[rows]
    # Stable, so that each run's messages stay in the order of time.
    rows = rows[np.lexsort((sent["run_id"].cat.codes.to_numpy()[rows], offsets))]
    is_first = group_starts(offsets)
    first, later = rows[first_of_group(is_first)][~is_first], rows[~is_first]
    terms = {name: pick(sent[name], later) for name in ("symbol", "side", "qty", "price")}
    return pd.DataFrame(
        {
            "offset": offsets[~is_first],
            "msg_type": pick(sent["msg_type"], later),
            "clordid_a": pick(sent["clordid"], first),
            "clordid_b": pick(sent["clordid"], later),
            **terms,
            "notional_krw": notional(terms["qty"], terms["price"]).column(),
            "row": later,
        },
        copy=False,
    )


def new_order_notional(duplicates: pd.DataFrame) -> Amounts:
    """A repeated cancel or replace adds no order, so only `new` rows count as money."""
    news = duplicates.loc[duplicates["msg_type"] == "new", ["qty", "price"]]
    return notional(news["qty"], news["price"])
