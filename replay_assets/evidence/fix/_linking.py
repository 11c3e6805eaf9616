"""Finds the order message that a reply, or a cancel's OrigClOrdID, speaks of. IDs may have been reused."""

from collections import defaultdict

import numpy as np

from replay_assets.columns.arrays import Ints, Mask
from replay_assets.columns.rows import follow, holds_at
from replay_assets.evidence.fix._arrays import NONE, combine, either, first_row, latest, previous_equal, shared_keys
from replay_assets.evidence.fix._messages import Messages, MsgType, is_one_of
from replay_assets.evidence.fix._replies import ACCEPTANCES, REJECTIONS, Meaning, Replies
from replay_assets.evidence.fix._timeline import Orders, Streams
from replay_assets.evidence.fix._times import CLOCK_SLACK, SECOND, TRADING_DAY


def holder(orders: Orders, among: Mask, ids: Ints, up_to: Ints, naming: Messages, venue: Ints) -> Ints:
    """The last order sent with each ID. One with the same venue, symbol and side goes before a later one without."""
    found = latest(orders.clordid, among, ids, up_to)
    traits = ((orders.target, venue), (orders.symbol, naming.symbol), (orders.side, naming.side))
    clash = np.zeros(len(found), dtype=bool)
    for ours, theirs in traits:
        clash |= (ours[found] != theirs) & (ours[found] != NONE) & (theirs != NONE)
    rows = np.flatnonzero(clash & (found != NONE))
    if len(rows):
        keys, wanted = shared_keys(
            [orders.clordid, *(ours for ours, _ in traits)], [ids[rows], *(theirs[rows] for _, theirs in traits)]
        )
        found[rows] = either(latest(keys, among, wanted, up_to[rows]), found[rows])
    return found


def link_replies(replies: Replies, orders: Orders, streams: Streams, id_count: int) -> tuple[Ints, Mask]:
    """The order message of each reply, and which replies only repeat an acceptance."""
    anything, is_cancel = np.ones(len(orders), dtype=bool), orders.type == MsgType.CANCEL
    subject = holder(orders, anything, replies.clordid, replies.after, replies, replies.sender)
    # A cancel may go out under its order's own ID, before the order's acceptance comes back.
    early = np.flatnonzero((replies.meaning == Meaning.ACCEPTED) & holds_at(is_cancel, subject))
    subject[early] = latest(orders.clordid, ~is_cancel, replies.clordid[early], replies.after[early])

    # Where the directions are in separate files, the clocks may put an answer just before its question.
    first = follow(first_row(orders.clordid, anything, id_count), replies.clordid)
    close = (orders.time[first] - replies.time <= 2 * SECOND) & (orders.run[first] == orders.run[replies.after.clip(0)])
    subject = either(subject, np.where(close, first, NONE))
    subject = _with_rejects_by_number(subject, replies, orders, streams)

    sent_before = previous_equal(orders.clordid)
    reused = holds_at((sent_before != NONE) & (orders.clordid != NONE), subject)
    repeats = np.zeros(len(replies), dtype=bool)
    if reused.any():
        key = combine(replies.clordid, replies.order_id, replies.symbol, replies.side)
        repeats = reused & _repeats_an_acceptance(replies, key, subject, orders)
        _share_out_verdicts(subject, replies, repeats, orders, sent_before)
        # OrderID tells which of the orders with one ClOrdID traded or ended.
        accepted = np.isin(replies.meaning, (Meaning.ACCEPTED, Meaning.REPLACED)) & ~repeats & (subject != NONE)
        unasked = (replies.meaning == Meaning.CANCELLED) & ~holds_at(is_cancel, subject)
        events = ~np.isin(replies.meaning, ACCEPTANCES + REJECTIONS) | unasked
        rows = np.flatnonzero(reused & events & (replies.order_id != NONE))
        subject[rows] = either(follow(subject, latest(key, accepted, key[rows], rows)), subject[rows])
    return subject, repeats


def _with_rejects_by_number(subject: Ints, replies: Replies, orders: Orders, streams: Streams) -> Ints:
    rejects = is_one_of(replies.type, "3j")
    of_an_order = (replies.ref_type == NONE) | is_one_of(replies.ref_type, "DFG")
    subject = np.where(rejects & ~of_an_order, NONE, subject)
    rows = np.flatnonzero(rejects & of_an_order & (replies.ref_seq != NONE))
    if len(rows):
        numbered = replies[rows]
        after = np.maximum(np.searchsorted(orders.time, numbered.time + SECOND, side="right") - 1, numbered.after)
        keys, wanted = shared_keys([orders.target, orders.seq], [numbered.sender, numbered.ref_seq])
        everything = np.ones(len(orders), dtype=bool)
        found = either(latest(keys, everything, wanted, numbered.after), latest(keys, everything, wanted, after))
        # A number from before a sequence reset is not the one meant: that message may be a heartbeat.
        opened = np.searchsorted(streams.time, np.maximum(numbered.time, orders.time[found]), side="right") - 1
        current = latest(streams.venue, np.ones(len(streams), dtype=bool), numbered.sender, opened)
        current = follow(streams.stream, current)
        subject[rows] = either(np.where(follow(orders.stream, found) == current, found, NONE), subject[rows])
    return subject


def _repeats_an_acceptance(replies: Replies, key: Ints, subject: Ints, orders: Orders) -> Mask:
    """An acceptance that names an order which is still live is not the venue taking a second one."""
    rows = np.arange(len(replies))
    acceptance = np.isin(replies.meaning, ACCEPTANCES) & (replies.order_id != NONE) & (subject != NONE)
    earlier = latest(key, acceptance, key, rows - 1)
    ended = latest(replies.order_id, is_one_of(replies.order_status, "24C38"), replies.order_id, rows - 1)
    still_live = (ended < earlier) & (replies.time - replies.time[earlier] < TRADING_DAY)
    flagged = replies.poss_dup | replies.poss_resend
    alike = (replies.meaning == replies.meaning[earlier]) & (
        orders.content[subject] == orders.content[subject[earlier]]
    )
    repeats: Mask = acceptance & (earlier != NONE) & alike & (flagged | still_live)
    return repeats


def _share_out_verdicts(subject: Ints, replies: Replies, repeats: Mask, orders: Orders, sent_before: Ints) -> None:
    """When messages with one ID go out before any is answered, their verdicts follow in the same order."""
    verdicts = np.flatnonzero(np.isin(replies.meaning, ACCEPTANCES + REJECTIONS) & ~repeats & (subject != NONE))
    answers = np.bincount(subject[verdicts], minlength=len(orders))
    crowded = orders.clordid[(answers > 1) & (sent_before != NONE)]
    ids = np.intersect1d(crowded[crowded != NONE], orders.clordid[answers == 0])
    heard: defaultdict[int, list[int]] = defaultdict(list)
    for verdict in verdicts[np.isin(orders.clordid[subject[verdicts]], ids)]:
        heard[subject[verdict]].append(verdict)

    alike: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
    for row in np.flatnonzero(np.isin(orders.clordid, ids)).tolist():
        alike[orders.clordid[row], orders.type[row], orders.symbol[row], orders.side[row]].append(row)
    for rows in alike.values():
        waiting: list[int] = []
        subjects: list[int] = []
        for row in rows:
            if not heard[row]:
                waiting.append(row)
            for first, second in zip(heard[row], heard[row][1:], strict=False):
                pipelined = waiting and orders.time[row] - orders.time[waiting[-1]] <= CLOCK_SLACK
                pipelined = pipelined and orders.run[row] == orders.run[waiting[-1]]
                subjects.append(waiting.pop() if pipelined or (waiting and _are_two(replies, first, second)) else row)
            subjects.extend([row] if heard[row] else [])
        subject[[verdict for row in rows for verdict in heard[row]]] = sorted(subjects)


def _are_two(replies: Replies, first: int, second: int) -> bool:
    """Whether two verdicts cannot be about one message."""
    if replies.meaning[first] not in ACCEPTANCES:
        return False
    both_accept = replies.meaning[second] == replies.meaning[first]
    order_ids = {replies.order_id[first], replies.order_id[second]} - {NONE}
    return bool(replies.meaning[second] == Meaning.BOUNCED or (both_accept and len(order_ids) == 2))
