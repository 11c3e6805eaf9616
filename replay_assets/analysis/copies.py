"""Which copy of an order does each message make or change?

A copy is an accepted `new` message, and is named by that message's row in `sent`.
"""

import numpy as np
import pandas as pd

from replay_assets.analysis.verdicts import id_holders
from replay_assets.columns.amounts import Amounts, places_in, running_totals
from replay_assets.columns.arrays import Ints, pick
from replay_assets.columns.rows import flag_rows, follow, holds_at, last_by, roots

_END, _REOPEN, _CHANGE, _HOLD = range(4)
# A pass settles the end of at least one more copy of each order, so only contradictory evidence uses them all.
_MOST_PASSES = 64


def trace_copies(
    sent: pd.DataFrame, verdicts: pd.DataFrame, executions: pd.DataFrame, credits: pd.DataFrame
) -> pd.DataFrame:
    """One row per row of `sent`: the `copy` that it made, changed or tried to change; -1 if there is none."""
    accepted, is_new = (verdicts["verdict"] == "accepted").to_numpy(), (sent["msg_type"] == "new").to_numpy()
    ids, origs, holders = verdicts["id_code"].to_numpy(), verdicts["orig_code"].to_numpy(), id_holders(sent, verdicts)
    last_holder = last_by(ids[holders], holders, len(sent))
    parents = np.where(is_new, -1, follow(last_holder, origs))

    held_twice = flag_rows(ids[holders][last_holder[ids[holders]] != holders], len(sent))
    changes = np.flatnonzero(accepted & ~is_new & holds_at(held_twice, origs))
    holders = holders[held_twice[ids[holders]]]
    sends = [_events(_CHANGE, ids, changes, changes).assign(id=origs[changes]), _events(_HOLD, ids, holders, holders)]
    # When a copy filled depends on which messages are its own, and that on which copies had filled.
    lifetimes = sends[0].head(0)
    for _ in range(_MOST_PASSES):
        parents[changes] = _latest_still_holding(pd.concat([*sends, lifetimes], ignore_index=True))[: len(changes)]
        tops = roots(parents)
        copies = np.where(holds_at(accepted & is_new, tops), tops, -1)
        earlier, lifetimes = lifetimes, _ends_and_reopenings(holders, ids, copies, sent, executions, credits)
        if np.array_equal(earlier, lifetimes):
            break
    return pd.DataFrame({"copy": copies}, copy=False)


def _events(kind: int | Ints, ids: Ints, messages: Ints, before_rows: Ints) -> pd.DataFrame:
    return pd.DataFrame({"id": ids[messages], "row": before_rows, "kind": kind, "message": messages})


def _ends_and_reopenings(
    watched: Ints, ids: Ints, copies: Ints, sent: pd.DataFrame, executions: pd.DataFrame, credits: pd.DataFrame
) -> pd.DataFrame:
    """When a close or a last fill took a watched message's copy off the book, and when a bust put it back."""
    is_bust, is_close = ((executions["kind"] == kind).to_numpy() for kind in ("bust", "closed"))
    subjects = np.where(is_bust, executions["ref_row"], np.arange(len(executions)))
    messages = follow(credits["message"].to_numpy(), subjects)
    rows = np.flatnonzero(holds_at(flag_rows(copies[watched], len(sent)), follow(copies, messages)))
    messages, is_bust, is_close, copy = messages[rows], is_bust[rows], is_close[rows], copies[messages[rows]]

    fill_qty, order_qty = pick(executions["qty"], subjects[rows]), pick(sent["qty"], messages)
    places = places_in(fill_qty, order_qty)
    filled = running_totals(Amounts.of(fill_qty, places).units * np.where(is_bust, -1, 1), copy)
    is_closed = running_totals(is_close.astype(np.int64), copy) > 0
    is_off = is_closed | (~is_bust & (filled >= Amounts.of(order_qty, places).units))
    by_copy = pd.DataFrame({"is_off": is_off, "message": messages}).groupby(copy)
    # A reopened copy has the ID that it ended with.
    messages = np.where(is_off, messages, by_copy["message"].shift(fill_value=-1))
    turns = (is_off != by_copy["is_off"].shift(fill_value=False)).to_numpy() & np.isin(messages, watched)
    times = credits["sent_by_then"].to_numpy()[rows]
    return _events(np.where(is_off, _END, _REOPEN)[turns], ids, messages[turns], times[turns])


def _latest_still_holding(events: pd.DataFrame) -> Ints:
    """For each event, the holder that it takes its ID from.

    The live copies under one ID are a stack. A change or an end takes the top one, so two cancels of one ID end
    two copies; on an empty stack it goes to the last copy that held the ID.
    """
    # Executions between two messages keep their order, which is that of time.
    events = events.assign(turn=events["kind"].clip(lower=_REOPEN)).sort_values(["id", "row", "turn"])
    is_holder, by_id = events["kind"].isin([_HOLD, _REOPEN]), events["id"]
    balance = (2 * is_holder - 1).groupby(by_id).cumsum()
    height = balance - balance.groupby(by_id).cummin().clip(upper=0)
    level = height.where(is_holder, height.groupby(by_id).shift(fill_value=0))
    holder = events["message"].where(is_holder)
    matched = holder.groupby([by_id, level]).ffill().fillna(holder.groupby(by_id).ffill())
    return matched.sort_index().fillna(-1).to_numpy(np.int32)
