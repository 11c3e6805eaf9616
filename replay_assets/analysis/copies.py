"""Which copy of an order does each message and each execution belong to?

A copy is an accepted `new` message, and is named by that message's row in `sent`.
"""

import numpy as np
import pandas as pd

from replay_assets.columns.arrays import Ints, to_text
from replay_assets.columns.rows import flag_rows, follow, group_starts, holds_at, last_by, roots
from replay_assets.columns.text_index import TextIndex
from replay_assets.evidence.logs import Origin
from replay_assets.evidence.times import require_one_clock


def trace_copies(sent: pd.DataFrame, verdicts: pd.DataFrame) -> pd.DataFrame:
    """One row per row of `sent`: the `copy` that it made, changed or tried to change; -1 if there is none."""
    accepted, is_new = (verdicts["verdict"] == "accepted").to_numpy(), (sent["msg_type"] == "new").to_numpy()
    ids, origs = verdicts["id_code"].to_numpy(), verdicts["orig_code"].to_numpy()
    holders = _holders(sent, verdicts)
    last_holder = last_by(ids[holders], holders, len(sent))
    parents = np.where(is_new, -1, follow(last_holder, origs))

    held_twice = flag_rows(ids[holders][last_holder[ids[holders]] != holders], len(sent))
    changes = np.flatnonzero(accepted & ~is_new & holds_at(held_twice, origs))
    holders = holders[held_twice[ids[holders]]]
    parents[changes] = _latest_still_holding(holders, ids[holders], changes, origs[changes])
    tops = roots(parents)
    return pd.DataFrame({"copy": np.where(holds_at(accepted & is_new, tops), tops, -1)}, copy=False)


def _holders(sent: pd.DataFrame, verdicts: pd.DataFrame) -> Ints:
    """The messages that gave a copy its ClOrdID."""
    return np.flatnonzero((verdicts["verdict"] == "accepted") & (sent["msg_type"] != "cancel"))


def _latest_still_holding(holders: Ints, held_ids: Ints, changes: Ints, changed_ids: Ints) -> Ints:
    """For each change, the holder that it takes its ID from.

    The copies under one ID are a stack. A change takes the top one, so two cancels of one ID end two copies;
    on an empty stack it goes to the last copy that held the ID.
    """
    events = pd.DataFrame(
        {
            "id": np.concatenate([changed_ids, held_ids]),
            "row": np.concatenate([changes, holders]),
            "step": np.repeat([-1, 1], [len(changes), len(holders)]),
        }
    ).sort_values(["id", "row", "step"])
    is_holder, by_id = events["step"] > 0, events["id"]
    balance = events["step"].groupby(by_id).cumsum()
    height = balance - balance.groupby(by_id).cummin().clip(upper=0)
    level = height.where(is_holder, height.groupby(by_id).shift(fill_value=0))
    holder = events["row"].where(is_holder)
    matched = holder.groupby([by_id, level]).ffill().fillna(holder.groupby(by_id).ffill())
    return matched.sort_index().iloc[: len(changes)].fillna(-1).to_numpy(np.int32)


def credit_executions(
    executions: pd.DataFrame, sent: pd.DataFrame, verdicts: pd.DataFrame, copies: pd.DataFrame
) -> pd.DataFrame:
    """One row per row of `executions`: the `message` whose ID it carries, its `copy`, and whether it `is_busted`."""
    require_one_clock([Origin.of(sent).clock, Origin.of(executions).clock])
    messages = _carrying_messages(executions, sent, verdicts) if len(executions) else np.zeros(0, np.int32)
    busted = executions["ref_row"].to_numpy()[executions["kind"] == "bust"]
    return pd.DataFrame(
        {
            "message": messages,
            "copy": follow(copies["copy"].to_numpy(), messages),
            "is_busted": flag_rows(busted, len(executions)),
        }
    )


def _carrying_messages(executions: pd.DataFrame, sent: pd.DataFrame, verdicts: pd.DataFrame) -> Ints:
    """The message that last held each execution's ClOrdID at its time, or the first if the venue's clock is behind.

    An ID that no copy ever held, such as a cancel's, gives the last message sent with it.
    """
    ids, holders = verdicts["id_code"].to_numpy(), _holders(sent, verdicts)
    wanted = follow(ids, TextIndex(to_text(sent["clordid"])).find(to_text(executions["clordid"])))
    holders = holders[flag_rows(wanted, len(sent))[ids[holders]]]
    holders = holders[np.argsort(ids[holders], kind="stable")]
    held_ids = ids[holders].astype(np.int64)
    sent_by_then = np.searchsorted(sent["sent_at"].to_numpy(), executions["ts"].to_numpy(), side="right")
    latest = np.searchsorted((held_ids << 32) + holders, (wanted.astype(np.int64) << 32) + sent_by_then) - 1
    starts = np.flatnonzero(group_starts(held_ids))
    first = follow(last_by(held_ids[starts], starts, len(sent)), wanted)
    any_message = follow(last_by(ids, np.arange(len(sent)), len(sent)), wanted)
    return np.where(first >= 0, follow(holders, np.maximum(latest, first)), any_message)
