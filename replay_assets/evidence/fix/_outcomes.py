"""What became of each order message: its verdict, and the order that it changes."""

from dataclasses import dataclass

import numpy as np

from replay_assets.columns.arrays import Ints, Mask
from replay_assets.columns.rows import flag_rows, follow, holds_at, roots
from replay_assets.evidence.fix._arrays import NONE, either, first_row, last_row, latest
from replay_assets.evidence.fix._linking import holder, link_replies
from replay_assets.evidence.fix._messages import MsgType, is_one_of
from replay_assets.evidence.fix._replies import ACCEPTANCES, REJECTIONS, TRADES, Meaning, Replies
from replay_assets.evidence.fix._timeline import Orders, Streams


@dataclass(frozen=True)
class Outcomes:
    # For each order message
    verdict: Ints  # the reply that settles it
    accepted: Mask
    target: Ints  # the message that a cancel or replace refers to
    only_a_resend: Mask  # flagged 97=Y, and the venue did not take it as a second order
    # For each reply
    subject: Ints  # the new or replace that it tells of, or the message that it answers
    closes: Mask
    repeats: Mask

    @property
    def rejected(self) -> Mask:
        rejected: Mask = (self.verdict != NONE) & ~self.accepted
        return rejected


def settle(replies: Replies, orders: Orders, streams: Streams, id_count: int) -> Outcomes:
    subject, repeats = link_replies(replies, orders, streams, id_count)
    meaning = np.where(repeats, Meaning.NOTHING, replies.meaning)
    is_cancel = orders.type == MsgType.CANCEL
    owner = np.where(~np.isin(meaning, (Meaning.NOTHING, *REJECTIONS)) & holds_at(~is_cancel, subject), subject, NONE)
    subject = _with_unnamed_reports(subject, meaning, owner, replies, orders)

    verdict, accepted = _stated_verdicts(meaning, subject, orders)
    target = _targets(orders, (verdict != NONE) & ~accepted, replies, owner)
    subject = _with_changes_answered_under_the_old_id(meaning, subject, replies, orders, target, verdict)
    verdict, accepted = _stated_verdicts(meaning, subject, orders)

    # Fills and ends happen to the standing order, even if they carry the ID of a cancel or a refused replace.
    ends = (meaning == Meaning.ENDED) | ((meaning == Meaning.CANCELLED) & holds_at(~is_cancel, subject))
    events = np.isin(meaning, (*TRADES, Meaning.KNOWN)) | ends
    refused_replace = (orders.type == MsgType.REPLACE) & (verdict != NONE) & ~accepted
    earlier_copy = _first_copy_unless_told_apart(subject, replies, orders, verdict, accepted)
    named = np.where(holds_at(refused_replace, subject), earlier_copy, subject)
    standing = follow(roots(np.where(is_cancel | refused_replace, target, NONE)), named)
    subject = np.where(events, _first_copy_unless_told_apart(standing, replies, orders, verdict, accepted), subject)

    # An order that traded was accepted. If a rejection came afterwards, it ended the order.
    filled = last_row(subject, meaning == Meaning.FILL, len(orders))
    overruled = (filled != NONE) & (verdict != NONE) & ~accepted
    ends |= flag_rows(verdict[overruled & (verdict > filled)], len(replies))
    ends |= (meaning == Meaning.FILL) & is_one_of(replies.order_status, "4C")
    event = np.where(is_cancel, NONE, first_row(subject, events | (meaning == Meaning.REPLACED), len(orders)))
    proof = either(event, follow(verdict, first_row(target, accepted, len(orders))))
    accepted |= overruled | ((verdict == NONE) & (proof != NONE))
    verdict = np.where(overruled, filled, either(verdict, proof))

    only_a_resend = _fold_in_resends(orders, verdict, accepted, meaning)
    itself = np.where(only_a_resend, orders.resend_of, np.arange(len(orders)))
    return Outcomes(verdict, accepted, follow(itself, target), only_a_resend, follow(itself, subject), ends, repeats)


def _with_unnamed_reports(subject: Ints, meaning: Ints, owner: Ints, replies: Replies, orders: Orders) -> Ints:
    """An unasked report may carry the venue's own ClOrdID, or none."""
    rows = np.flatnonzero((subject == NONE) & ~np.isin(meaning, (Meaning.BOUNCED, Meaning.REJECTED)))
    by_orig = latest(orders.clordid, orders.type != MsgType.CANCEL, replies.orig_clordid[rows], replies.after[rows])
    by_order_id = follow(owner, latest(replies.order_id, owner != NONE, replies.order_id[rows], rows))
    subject = subject.copy()
    subject[rows] = either(by_orig, by_order_id)
    return subject


def _fold_in_resends(orders: Orders, verdict: Ints, accepted: Mask, meaning: Ints) -> Mask:
    """Flag each 97=Y message that the venue did not take as a second order, and give its verdict to the original."""
    only_a_resend = np.zeros(len(orders), dtype=bool)
    for resend in np.flatnonzero(orders.resend_of != NONE):
        original = orders.resend_of[resend]
        only_a_resend[resend] = not (accepted[resend] and accepted[original])
        if not accepted[original] and verdict[resend] != NONE and meaning[verdict[resend]] != Meaning.BOUNCED:
            verdict[original], accepted[original] = verdict[resend], accepted[resend]
    return only_a_resend


def _stated_verdicts(meaning: Ints, subject: Ints, orders: Orders) -> tuple[Ints, Mask]:
    """The venue's last word on each message. A bounce never undoes an acceptance."""
    kind = follow(orders.type, subject)
    accepts = (meaning == Meaning.ACCEPTED) & (kind != MsgType.CANCEL)
    accepts |= (meaning == Meaning.CANCELLED) & (kind == MsgType.CANCEL)
    accepts |= (meaning == Meaning.REPLACED) & (kind == MsgType.REPLACE)
    accepted_before = follow(first_row(subject, accepts, len(orders)), subject)
    # A refused change may carry the ID of the standing order, which it leaves as it was.
    refuses_change = (meaning == Meaning.CHANGE_REJECTED) & (kind != MsgType.NEW) & (accepted_before == NONE)
    firm = last_row(subject, accepts | refuses_change | (meaning == Meaning.REJECTED), len(orders))
    return either(firm, last_row(subject, meaning == Meaning.BOUNCED, len(orders))), holds_at(accepts, firm)


def _targets(orders: Orders, rejected: Mask, replies: Replies, subject: Ints) -> Ints:
    rows = np.flatnonzero(orders.type != MsgType.NEW)
    changes, gives_an_id = orders[rows], orders.type != MsgType.CANCEL
    found = holder(orders, gives_an_id, changes.orig_clordid, rows - 1, changes, changes.target)
    # The replay of a live order is refused, and the ID stays with its first copy.
    standing = latest(orders.clordid, gives_an_id & ~rejected, changes.orig_clordid, found)
    found = np.where(holds_at(rejected, found), either(standing, found), found)
    heard = np.searchsorted(replies.time, changes.time, side="right") - 1
    by_order_id = follow(subject, latest(replies.order_id, subject != NONE, changes.order_id, heard))
    # OrderID names the order where OrigClOrdID is unknown, and the copy where two have held it.
    names_a_copy = (found == NONE) | (follow(orders.clordid, by_order_id) == changes.orig_clordid)
    target = np.full(len(orders), NONE)
    target[rows] = np.where(names_a_copy & (by_order_id != NONE) & (by_order_id < rows), by_order_id, found)
    return target


def _with_changes_answered_under_the_old_id(
    meaning: Ints, subject: Ints, replies: Replies, orders: Orders, target: Ints, verdict: Ints
) -> Ints:
    """Some venues answer a cancel or replace with the ClOrdID of the order that it changes."""
    is_change = orders.type != MsgType.NEW
    askers = {
        Meaning.CANCELLED: orders.type == MsgType.CANCEL,
        Meaning.REPLACED: orders.type == MsgType.REPLACE,
        Meaning.CHANGE_REJECTED: is_change,
        Meaning.REJECTED: is_change,
    }
    acceptance = follow(first_row(subject, np.isin(meaning, ACCEPTANCES), len(orders)), subject)
    # With its change's own OrigClOrdID, a second acceptance only repeats the first.
    echoes = (replies.orig_clordid != NONE) & (replies.orig_clordid == follow(orders.orig_clordid, subject))
    already_accepted = (acceptance != NONE) & (acceptance < np.arange(len(replies))) & ~echoes
    subject = subject.copy()
    for answer, asking in askers.items():
        never_asked = holds_at(~asking, subject) & (answer != Meaning.REJECTED)
        rows = np.flatnonzero((meaning == answer) & (already_accepted | never_asked))
        pending = latest(target, asking & (verdict == NONE), subject[rows], replies.after[rows])
        subject[rows] = either(pending, subject[rows])
    return subject


def _first_copy_unless_told_apart(
    subject: Ints, replies: Replies, orders: Orders, verdict: Ints, accepted: Mask
) -> Ints:
    """A fill under a reused ID proves a second acceptance only if it is plainly not the first order's."""
    rows = np.flatnonzero(holds_at(~accepted, subject))
    unproven = subject[rows]
    first = latest(orders.clordid, accepted & (orders.type != MsgType.CANCEL), orders.clordid[unproven], unproven)
    first_id, own_id = follow(replies.order_id, follow(verdict, first)), replies.order_id[rows]
    apart = (first_id != own_id) & (first_id != NONE) & (own_id != NONE) & (verdict[unproven] == NONE)
    for theirs, ours in ((replies.symbol, orders.symbol), (replies.side, orders.side)):
        apart |= (theirs[rows] != NONE) & (theirs[rows] != ours[first])
    moved = subject.copy()
    moved[rows] = np.where((first != NONE) & ~apart, first, unproven)
    # Refused as a duplicate, so the fill is that of the earlier message, whose own verdict was lost.
    rows = np.flatnonzero(holds_at(holds_at(replies.meaning == Meaning.BOUNCED, verdict), moved))
    unanswered = latest(orders.clordid, verdict == NONE, orders.clordid[moved[rows]], moved[rows])
    moved[rows] = either(unanswered, moved[rows])
    return moved
