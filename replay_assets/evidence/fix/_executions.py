"""Fills, busts and closures, each credited to the new or replace whose order it belongs to."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from replay_assets.columns.arrays import Ints, Mask
from replay_assets.columns.rows import follow, holds_at, roots
from replay_assets.evidence.fix._arrays import NONE, Columns, count, either, latest, shared_keys
from replay_assets.evidence.fix._messages import UNREADABLE, Log, MsgType, is_positive
from replay_assets.evidence.fix._outcomes import Outcomes
from replay_assets.evidence.fix._replies import TRADES, Meaning, Replies
from replay_assets.evidence.fix._timeline import Orders

KINDS = ("fill", "closed", "bust")
FILL, CLOSED, BUST = range(len(KINDS))


@dataclass(frozen=True)
class Executions(Columns):
    reply: Ints
    kind: Ints
    order: Ints
    undoes: Ints  # for a bust, the reply that reported the fill


def find_executions(replies: Replies, outcomes: Outcomes, written: Mask, log: Log) -> tuple[Executions, Ints]:
    """The executions of the orders that are `written`, and the replies that could not be credited to one."""
    subject = np.where(holds_at(written, outcomes.subject), outcomes.subject, NONE)
    is_fill = (replies.meaning == Meaning.FILL) & (subject != NONE)
    undoes = _undone_fills(replies, subject, is_fill, is_positive(log.numbers, replies.qty))
    subject = either(follow(subject, roots(undoes)), subject)
    is_fill |= (replies.meaning == Meaning.CORRECTION) & (undoes != NONE) & is_positive(log.numbers, replies.qty)
    unreadable = np.isin(replies.meaning, (Meaning.FILL, Meaning.CORRECTION)) & (replies.qty == UNREADABLE)
    for row in np.flatnonzero(unreadable & (subject != NONE))[:1]:
        raise log.error(replies, row, "the fill's quantity (32) is not a number")

    # A correction takes back the old fill and then gives the new one.
    groups = {BUST: undoes != NONE, FILL: is_fill, CLOSED: outcomes.closes & (subject != NONE)}
    reply = np.concatenate([np.flatnonzero(rows) for rows in groups.values()])
    kind = np.repeat(list(groups), [count(rows) for rows in groups.values()])
    executions = Executions(reply, kind, subject[reply], np.where(kind == BUST, undoes[reply], NONE))
    stray = np.flatnonzero(np.isin(replies.meaning, TRADES) & ~is_fill & (undoes == NONE))
    return executions[np.argsort(reply, kind="stable")], stray


def _undone_fills(replies: Replies, subject: Ints, is_fill: Mask, has_qty: Mask) -> Ints:
    """For each bust or correction, the fill or the latest correction of it that it takes back."""
    rows = np.flatnonzero(np.isin(replies.meaning, (Meaning.BUST, Meaning.CORRECTION)))
    undoes = np.full(len(replies), NONE)
    if not len(rows):
        return undoes
    named = either(replies.ref_exec_id[rows], replies.exec_id[rows])
    referable = (is_fill | (replies.meaning == Meaning.CORRECTION)) & (replies.exec_id != NONE)
    keys, wanted = shared_keys([replies.exec_id, subject], [named, subject[rows]])
    found = either(latest(keys, referable, wanted, rows - 1), latest(replies.exec_id, referable, named, rows - 1))

    trade_of: dict[int, int] = {}
    standing: dict[int, int] = {}
    for row, referred in zip(rows.tolist(), found.tolist(), strict=True):
        trade = trade_of[row] = trade_of.get(referred, referred)
        if trade != NONE and (current := standing.get(trade, trade)) != NONE:
            undoes[row] = current
            standing[trade] = row if replies.meaning[row] == Meaning.CORRECTION and has_qty[row] else NONE
    return undoes


def orders_missing_fills(
    executions: Executions, replies: Replies, orders: Orders, outcomes: Outcomes, log: Log
) -> Ints:
    """The new orders for which the venue's CumQty is above the fills that the log has."""
    amounts = np.append(log.numbers.cast(pa.float64()).to_numpy(), [0.0, 0.0])
    copy = roots(outcomes.target)
    fills = executions[executions.kind == FILL]
    logged = np.bincount(copy[fills.order], amounts[replies.qty[fills.reply]], len(orders))
    stated = np.zeros(len(orders))
    telling = (outcomes.subject != NONE) & (replies.meaning != Meaning.BOUNCED)
    np.maximum.at(stated, copy[outcomes.subject[telling]], amounts[replies.cum_qty[telling]])
    return np.flatnonzero((stated > logged * (1 + 1e-9)) & (orders.type == MsgType.NEW))
