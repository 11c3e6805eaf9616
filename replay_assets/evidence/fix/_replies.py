"""What each of the venue's messages means, and when it came by the sender's clock."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from replay_assets.columns.arrays import Ints, Mask
from replay_assets.columns.rows import holds_at
from replay_assets.evidence.fix._arrays import NONE, combine, count, either, first_row, last_row, previous_equal
from replay_assets.evidence.fix._messages import UNREADABLE, Log, Messages, MsgType, is_one_of, is_positive, matches
from replay_assets.evidence.fix._timeline import Orders
from replay_assets.evidence.fix._times import CLOCK_SLACK, SECOND, TRADING_DAY, steadied


class Meaning(IntEnum):
    NOTHING = 0
    ACCEPTED = 1
    CANCELLED = 2
    REPLACED = 3
    REJECTED = 4
    CHANGE_REJECTED = 5
    # Refuses the message and says nothing of the order: a duplicate ID, or a session-level reject.
    BOUNCED = 6
    FILL = 7
    BUST = 8
    CORRECTION = 9
    ENDED = 10
    # A status or a restatement, which shows only that the venue has the order.
    KNOWN = 11


ACCEPTANCES = (Meaning.ACCEPTED, Meaning.CANCELLED, Meaning.REPLACED)
REJECTIONS = (Meaning.REJECTED, Meaning.CHANGE_REJECTED, Meaning.BOUNCED)
TRADES = (Meaning.FILL, Meaning.BUST, Meaning.CORRECTION)

_PLACEHOLDER = r"(?i)^(0|none|n/?a|null|unknown)$"


@dataclass(frozen=True)
class Replies(Messages):
    """The venue's messages, each once and oldest first. `time` is on the sender's clock."""

    meaning: Ints
    after: Ints  # the last order sent before it


def interpret(received: Messages, orders: Orders, log: Log) -> tuple[Replies, int]:
    """The replies, and how many were left out as repeats."""
    no_order_id = holds_at(matches(log.ids, _PLACEHOLDER), received.order_id)
    no_exec_id = holds_at(matches(log.exec_ids, _PLACEHOLDER), received.exec_id)
    received = replace(
        received,
        order_id=np.where(no_order_id, NONE, received.order_id),
        exec_id=np.where(no_exec_id, NONE, received.exec_id),
    )
    meaning = _meanings(received, log)
    time = np.where(received.poss_dup & (received.orig_time != NONE), received.orig_time, NONE)
    time = either(time, steadied(received.time, combine(received.file, received.sender)))
    time -= _clock_lead(received, time, orders, len(log.ids))
    after = _orders_before(received, time, orders)
    replies = Replies(**vars(replace(received, time=time)), meaning=meaning, after=after)
    replies = replies[np.argsort(time, kind="stable")]
    repeated = _repeated(replies)
    return replies[~repeated], count(repeated)


def _meanings(received: Messages, log: Log) -> Ints:
    report = received.type == MsgType.EXECUTION_REPORT
    event = either(received.exec_type, received.order_status)
    traded = is_positive(log.numbers, received.qty) | (received.qty == UNREADABLE)
    status = (event == ord("I")) | (received.trans_type == ord("3"))
    duplicate = (received.reject_code == ord("6")) | holds_at(matches(log.reasons, "(?i)duplicate"), received.reason)
    rules = (
        (is_one_of(received.type, "3j"), Meaning.BOUNCED),
        (duplicate & (~report | (event == ord("8"))), Meaning.BOUNCED),
        (~report, Meaning.CHANGE_REJECTED),
        # The legs of a spread's fill would count it again.
        (received.leg_type == ord("2"), Meaning.NOTHING),
        (status & is_one_of(received.order_status, "4C3"), Meaning.ENDED),
        (status & is_one_of(received.order_status, "0125"), Meaning.KNOWN),
        (status, Meaning.NOTHING),
        ((event == ord("H")) | (received.trans_type == ord("1")), Meaning.BUST),
        ((event == ord("G")) | (received.trans_type == ord("2")), Meaning.CORRECTION),
        (is_one_of(event, "12F") & traded, Meaning.FILL),
        (event == ord("0"), Meaning.ACCEPTED),
        (event == ord("4"), Meaning.CANCELLED),
        (event == ord("5"), Meaning.REPLACED),
        (event == ord("8"), Meaning.REJECTED),
        (is_one_of(event, "C3"), Meaning.ENDED),
        (is_one_of(event, "12FD79L"), Meaning.KNOWN),
    )
    return np.select([rows for rows, _ in rules], [meaning for _, meaning in rules], Meaning.NOTHING).astype(np.int8)


def _clock_lead(received: Messages, time: Ints, orders: Orders, id_count: int) -> Ints:
    """How far each venue's clock is ahead, judged by its quickest answers to IDs that were sent once."""
    named = orders.clordid != NONE
    first, last = first_row(orders.clordid, named, id_count), last_row(orders.clordid, named, id_count)
    answers = first_row(received.clordid, received.clordid != NONE, id_count)
    usable = (answers != NONE) & (first != NONE) & (first == last)
    answers, asked = answers[usable], first[usable]
    lead = np.zeros(len(received), dtype=np.int64)
    for venue in np.unique(received.sender):
        delays = (time[answers] - orders.time[asked])[received.sender[answers] == venue]
        # A delay within one tick of the coarsest clock is ordinary latency.
        if len(delays) and not 0 <= (quickest := np.quantile(delays, 0.01, method="lower")) <= SECOND:
            lead[received.sender == venue] = quickest
    return lead


def _orders_before(received: Messages, time: Ints, orders: Orders) -> Ints:
    """By the clocks, unless a file that has both directions shows otherwise."""
    after = np.searchsorted(orders.time, time, side="right") - 1
    logged = np.flatnonzero(~orders.only_resent)
    logged = logged[np.argsort(orders.position[logged], kind="stable")]
    following = np.searchsorted(orders.position[logged], received.position)
    padded = np.append(logged, NONE)
    backdated = received.poss_dup & (received.orig_time != NONE)

    def is_near(order: Ints) -> Mask:
        close = np.abs(orders.time[order] - time) <= CLOCK_SLACK
        near: Mask = (order != NONE) & (orders.file[order] == received.file) & close & ~backdated
        return near

    later, earlier = padded[following], padded[following - 1]
    after = np.where(is_near(later), np.minimum(after, later - 1), after)
    return np.where(is_near(earlier), np.maximum(after, earlier), after)


def _repeated(replies: Replies) -> Mask:
    """ExecID alone is not enough: venues start it again, and give it to both sides of a trade."""
    unnamed = replies.exec_id == NONE
    rows = np.flatnonzero(unnamed | (np.bincount(replies.exec_id + 1)[replies.exec_id + 1] > 1))
    alike, unnamed = replies[rows], unnamed[rows]
    by_total = unnamed & (alike.meaning == Meaning.FILL) & (alike.cum_qty >= 0)
    stand_in = np.where(by_total, alike.cum_qty, np.where(unnamed, either(alike.seq, alike.position), NONE))
    event = combine(alike.sender, alike.exec_id, stand_in, alike.meaning, alike.side, alike.qty, alike.price)
    flagged, is_trade = alike.poss_dup | alike.poss_resend, np.isin(alike.meaning, TRADES)
    repeated = np.zeros(len(replies), dtype=bool)
    for owner, usable in ((alike.clordid, True), (alike.order_id, is_trade & (alike.order_id != NONE))):
        earlier = previous_equal(combine(event, owner))
        recent = flagged | (alike.time - alike.time[earlier] < TRADING_DAY)
        # Without an ExecID, an equal sequence number may only mean that the numbers were reset.
        credible = ~unnamed | flagged | flagged[earlier] | (by_total & (alike.order_id == alike.order_id[earlier]))
        repeated[rows] |= (earlier != NONE) & usable & recent & credible
    return repeated
