"""What rests on the venue now, and what has filled?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from replay_assets.columns.amounts import Amounts, Units, sum_by
from replay_assets.columns.arrays import Ints
from replay_assets.columns.rows import flag_rows, follow, last_by


@dataclass(frozen=True)
class Live:
    """The live copies, in the order of sending."""

    order: Ints
    # The row of `sent` that gave the copy its present ID and terms.
    message: Ints
    open_qty: Units
    filled_qty: Units


@dataclass(frozen=True)
class Fills:
    """The fills that stand, by time."""

    execution: Ints
    copy: Ints
    order: Ints
    qty: Units


def standing_fills(executions: pd.DataFrame, copies: Ints, order_of_message: Ints, places: int) -> Fills:
    """`copies` is the copy of each execution that is a standing fill, and -1 for the others."""
    orders = follow(order_of_message, copies)
    rows = np.flatnonzero(orders >= 0)
    return Fills(rows, copies[rows], orders[rows], Amounts.of(executions["qty"], places).units[rows])


def live_copies(
    sent: pd.DataFrame, accepted_copy: Ints, closed: Ints, fills: Fills, order_of_message: Ints, places: int
) -> Live:
    """`accepted_copy` is each accepted message's copy, and -1 for the others; `closed` names copies."""
    ended = flag_rows(np.concatenate([accepted_copy[sent["msg_type"] == "cancel"], closed]), len(sent))
    copies = np.flatnonzero((accepted_copy == np.arange(len(sent), dtype=np.int32)) & ~ended & (order_of_message >= 0))
    replaces = np.flatnonzero(sent["msg_type"] == "replace")
    messages = np.maximum(copies, last_by(accepted_copy[replaces], replaces, len(sent))[copies])
    filled = sum_by(fills.qty, fills.copy, len(sent))[copies]
    open_qty = Amounts.of(sent["qty"].take(messages), places).units - filled
    live = open_qty > 0
    return Live(order_of_message[copies[live]], messages[live], open_qty[live], filled[live])
