"""The session layer: each message that the desk sent, once and in order, with its run and its connection."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from replay_assets.columns.arrays import Ints, Mask
from replay_assets.columns.rows import group_starts
from replay_assets.columns.text_index import is_among
from replay_assets.evidence.fix.parties import Parties
from replay_assets.evidence.fix.tags import LOGON, LOGOUT, ORDERS, SEQUENCE_RESET
from replay_assets.evidence.text.times import NANOSECONDS

# A log's times that go back by less than this are put down to the clock, and its lines keep their order.
_CLOCK_STEP = 60 * NANOSECONDS
# A connection that no Logon follows dropped after its last message, and not with it.
_JUST_AFTER = NANOSECONDS // 1000
_HEADER = ["file", "type", "sender", "seq", "time", "orig_time", "poss_dup", "resets_seq", "is_gap_fill", "ref_seq"]
_IDENTITY = ["type", "clordid", "symbol", "instrument", "account", "side", "order_qty", "order_price"]


@dataclass(frozen=True)
class Outgoing:
    """`sent` is indexed by the log's rows, in the order of sending. Beside the header it has:

    - `session`, and `connection` and `numbering`, which count that session's Logons and sequence resets
    - `run`, which counts the Logons and resets of all senders
    - `sent_at`, `is_order`, and `is_late` for an order that was first seen as a resend
    """

    sent: pd.DataFrame
    retransmitted: int


def first_sent(rows: pd.DataFrame) -> pd.Series:
    return rows["orig_time"].where(rows["poss_dup"] & (rows["orig_time"] >= 0), rows["time"])


def trace_outgoing(rows: pd.DataFrame, parties: Parties) -> Outgoing:
    sent = rows[_HEADER].assign(session=parties.session.cat.codes)[parties.outgoing]
    sent = sent.assign(sent_at=first_sent(sent), is_order=sent["type"].isin(ORDERS))
    sent = sent.take(np.argsort(_steady_clock(sent), kind="stable"))
    orders = int(sent["is_order"].sum())

    # Across a reset only OrigSendingTime ties a copy to its original, and some engines cut it to seconds.
    sent = _without_copies(sent.assign(second=sent["sent_at"] // NANOSECONDS), rows, ["session", "second"])
    logon, fell_back, reset = _resets(sent)
    by_session = pd.DataFrame({"connection": logon, "numbering": reset}, sent.index).groupby(sent["session"])
    sent = pd.concat([sent, by_session.cumsum()], axis=1).assign(starts_run=logon | fell_back)
    sent = _without_copies(sent, rows, ["session", "numbering", "seq"])
    sent = sent[sent["is_order"] | ~sent["poss_dup"] | (sent["type"] == SEQUENCE_RESET)]
    sent = _with_late_orders_in_place(sent.assign(is_late=sent["is_order"] & sent["poss_dup"]))
    return Outgoing(sent.assign(run=_runs(sent)), orders - int(sent["is_order"].sum()))


def _steady_clock(sent: pd.DataFrame) -> Ints:
    times = sent["time"].to_numpy()
    stretches = np.cumsum(group_starts(sent["file"].cat.codes.to_numpy()) | (np.diff(times, prepend=0) < -_CLOCK_STEP))
    return sent["time"].groupby(stretches).cummax().to_numpy()


def _without_copies(sent: pd.DataFrame, rows: pd.DataFrame, same: list[str]) -> pd.DataFrame:
    """43=Y marks the same message again, though the flagged copy may come first."""
    orders = sent.index[sent["is_order"]]
    if not len(flagged := sent.index[sent["is_order"] & sent["poss_dup"]]):
        return sent
    suspects = orders[is_among(rows["clordid"].loc[orders], rows["clordid"].loc[flagged])]
    alike = pd.concat([rows.loc[suspects, _IDENTITY], sent.loc[suspects, [*same, "poss_dup"]]], axis=1)
    twins = alike.groupby(_IDENTITY + same, dropna=False, observed=True, sort=False)["poss_dup"]
    return sent.drop(suspects[(twins.cumcount() > 0) & (alike["poss_dup"] | twins.transform("first"))])


def _resets(sent: pd.DataFrame) -> tuple[pd.Series, pd.Series, pd.Series]:
    """The Logons, the orders whose number fell back though the log shows no Logon, and all sequence resets."""
    logon = (sent["type"] == LOGON) & ~sent["poss_dup"]
    numbered = sent[["seq", "time"]].assign(logon=logon)[~sent["poss_dup"] & (sent["seq"] >= 0)].astype("int64")
    before = numbered.groupby(sent["session"]).shift(fill_value=-1).reindex(sent.index, fill_value=-1)
    fell_back = (
        sent["is_order"] & (sent["seq"] < before["seq"]) & (sent["time"] > before["time"]) & (before["logon"] < 1)
    )
    return logon, fell_back, fell_back | logon & (sent["resets_seq"] | (sent["seq"] <= before["seq"]))


def _with_late_orders_in_place(sent: pd.DataFrame) -> pd.DataFrame:
    """An order that shows only as a resend belongs where its time, and above all its sequence number, put it."""
    if not sent["is_late"].any():
        return sent
    prompt = ~sent["poss_dup"]
    place = prompt.cumsum().astype(float)
    by_time = np.searchsorted(sent["time"][prompt].cummax(), sent["sent_at"], side="right") + 0.5
    by_number = sent[sent["seq"] >= 0].assign(place=place.where(prompt)).sort_values("seq", kind="stable")
    neighbours = by_number.groupby(["session", "numbering"])["place"]
    after, before = neighbours.ffill().reindex(sent.index) + 0.5, neighbours.bfill().reindex(sent.index) - 0.5
    place = place.mask(sent["is_late"], np.fmin(np.fmax(by_time, after), before))
    return sent.take(np.lexsort((sent["seq"].where(sent["is_late"], 0), place)))


def _runs(sent: pd.DataFrame) -> pd.Series:
    """Orders stored just before a Logon are the old process's last or the new one's first: the longest pause tells."""
    sent = sent[["sender", "starts_run", "is_late", "sent_at"]].sort_values("sender", kind="stable")
    late, times = sent["is_late"].to_numpy(), sent["sent_at"].to_numpy()
    new_sender, starts = group_starts(sent["sender"].cat.codes.to_numpy()), sent["starts_run"].to_numpy(copy=True)
    before_the_late = np.maximum.accumulate(np.where(~late | new_sender, np.arange(len(late)), 0))
    for logon in np.flatnonzero(starts[1:] & late[:-1] & ~new_sender[1:]) + 1:
        first, starts[logon] = before_the_late[logon - 1], False
        starts[first if late[first] else logon - np.argmax(np.diff(times[first : logon + 1])[::-1])] = True
    return pd.Series(np.cumsum(starts | new_sender), sent.index)


def ended_by_logout(sent: pd.DataFrame) -> Ints:
    """The runs whose last order is followed by the sender's Logout."""
    last = sent[sent["is_order"] | (sent["type"] == LOGOUT)].drop_duplicates("run", keep="last")
    return last["run"][~last["is_order"]].to_numpy()


def gap_filled(sent: pd.DataFrame) -> pd.Index:
    """The orders that a SequenceReset skipped when the venue asked for them again."""
    fills = sent[sent["is_gap_fill"] & (sent["type"] == SEQUENCE_RESET)].sort_values("seq")
    if fills.empty:
        return sent.index[:0]
    within = ["session", "numbering"]
    fills = fills[[*within, "seq"]].assign(until=fills.groupby(within)["ref_seq"].cummax())
    orders = sent.loc[sent["is_order"], [*within, "seq"]].sort_values("seq")
    covered = pd.merge_asof(orders, fills, on="seq", by=within)
    return orders.index[covered["until"] > covered["seq"]]


def last_sent_before(rows: pd.DataFrame, parties: Parties, sent: pd.DataFrame, heard: Mask) -> pd.DataFrame:
    """For these rows from the venue, the `connection` and `numbering` that their session had reached.

    By the order of the lines where a file has both directions, since the two clocks may differ.
    """
    reached = sent.loc[~sent["poss_dup"], ["session", "connection", "numbering"]]
    asked = pd.DataFrame({"session": parties.session.cat.codes, "time": rows["time"], "file": rows["file"].cat.codes})
    reached, asked = reached.join(asked[["time", "file"]]), asked[heard]
    by_line = pd.merge_asof(
        asked[["session", "file"]], reached.sort_index(), left_index=True, right_index=True, by=["session", "file"]
    )
    asked = asked.sort_values("time")
    # The venue's clock may be a little behind.
    reached = reached.assign(time=reached["time"] - NANOSECONDS).sort_values("time", kind="stable")
    by_time = pd.merge_asof(asked[["session", "time"]], reached, on="time", by="session").set_axis(asked.index)
    return by_line[["connection", "numbering"]].fillna(by_time).fillna(0).astype("int64")


def disconnects(rows: pd.DataFrame, parties: Parties, sent: pd.DataFrame, crashed_at: int | None) -> pd.DataFrame:
    """The `session` and `time` of each drop of a connection with cancel-on-disconnect, by the log's row after it."""
    sent = sent.assign(asked=rows["cancels_on_disconnect"], logs_out=sent["type"] == LOGOUT)
    found = []
    if sent["asked"].any():
        venue = last_sent_before(rows, parties, sent, parties.incoming).assign(session=parties.session.cat.codes)
        venue = venue.join(first_sent(rows).rename("sent_at"))
        next_logons = venue[rows["type"][venue.index] == LOGON].reset_index().groupby(["session", "connection"]).first()
        last_heard = pd.concat([venue, sent[list(venue)]]).reset_index().groupby(["session", "connection"]).max()
        connections = sent.groupby(["session", "connection"]).agg(
            asked=("asked", "any"), logs_out=("logs_out", "any"), began=("time", "min"), ended=("time", "max")
        )
        # A crash, or a Logon anywhere on the desk, after a connection's last sign of life shows that it is gone.
        last_logon = sent["time"][sent["type"] == LOGON].max()
        for (session, number), asked, logs_out, began, ended in connections.itertuples():
            is_over = (session, number + 1) in connections.index or logs_out or last_logon > ended
            if asked and (is_over or began <= (crashed_at or -1)):
                if (session, number + 1) in next_logons.index:
                    row, time = next_logons.loc[session, number + 1][["index", "sent_at"]]
                else:
                    row, time = last_heard.loc[session, number][["index", "sent_at"]] + [0, _JUST_AFTER]
                found.append((row, parties.session.cat.categories[session], time))
    drops = pd.DataFrame(found, columns=["row", "session", "time"])
    return drops.astype({"row": "int64", "time": "datetime64[ns]"}).set_index("row")
