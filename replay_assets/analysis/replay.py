"""Which signals does a restart from the checkpoint read again?"""

import numpy as np
import pandas as pd

from replay_assets.analysis.crash import Crash
from replay_assets.columns.amounts import Amounts, notional


def signals_up_to(signals: pd.DataFrame, offset: int) -> int:
    """How many signals have this offset or a lower one."""
    return int(np.searchsorted(signals["offset"].to_numpy(), offset, side="right"))


def replay_range(signals: pd.DataFrame, crash: Crash) -> pd.DataFrame:
    """The signals from `replay_from` to `replay_to`, holds included."""
    rows = slice(signals_up_to(signals, crash.committed_offset), signals_up_to(signals, crash.replay_to))
    return signals.iloc[rows][["offset", "intent", "symbol", "side", "qty", "limit_px"]].reset_index(drop=True)


def order_signals(signals: pd.DataFrame) -> pd.DataFrame:
    return signals[signals["intent"] != "hold"]


def replay_notional(replayed: pd.DataFrame) -> Amounts:
    priced = replayed.loc[replayed["intent"].isin(["new", "replace"]), ["qty", "limit_px"]]
    return notional(priced["qty"], priced["limit_px"])
