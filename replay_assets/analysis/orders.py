"""What did the signals ask for, order by order?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from replay_assets.analysis.replay import signals_up_to
from replay_assets.columns.amounts import Amounts, Units
from replay_assets.columns.arrays import Ints, Mask
from replay_assets.columns.rows import flag_rows, follow, last_by, roots, rows_of


@dataclass(frozen=True)
class Orders:
    """An order is a `new` signal with the cancels and replaces that lead back to it. They are numbered by offset."""

    new_signal: Ints
    latest_signal: Ints
    is_cancelled: Mask
    latest_qty: Units
    largest_qty: Units
    # For each row of `sent`.
    of_message: Ints

    def __len__(self) -> int:
        return len(self.new_signal)


def gather_orders(signals: pd.DataFrame, sent: pd.DataFrame, committed_offset: int, places: int) -> Orders:
    """Only signals up to the highest offset sent or committed count: the sender has yet to reach the others."""
    sent_offsets = sent["offset"].to_numpy()
    reached = signals.iloc[: signals_up_to(signals, int(sent_offsets.max(initial=committed_offset)))]
    new_signal = np.flatnonzero(reached["intent"] == "new").astype(np.int32)
    number = np.full(len(reached), -1, np.int32)
    number[new_signal] = np.arange(len(new_signal), dtype=np.int32)
    references = reached["ref_row"].to_numpy()
    of_signal = number[roots(np.where(references < len(reached), references, -1))]

    replaces = np.flatnonzero((reached["intent"] == "replace").to_numpy() & (of_signal >= 0))
    latest_signal = np.maximum(new_signal, last_by(of_signal[replaces], replaces, len(new_signal)))
    qty = Amounts.of(reached["qty"], places).units
    largest_qty = qty[new_signal]
    np.maximum.at(largest_qty, of_signal[replaces], qty[replaces])
    return Orders(
        new_signal=new_signal,
        latest_signal=latest_signal,
        is_cancelled=flag_rows(of_signal[reached["intent"] == "cancel"], len(new_signal)),
        latest_qty=qty[latest_signal],
        largest_qty=largest_qty,
        of_message=follow(of_signal, rows_of(sent_offsets, reached["offset"].to_numpy())),
    )
