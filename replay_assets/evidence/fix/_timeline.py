"""Puts the sender's messages in the order in which it made them, each once, and finds where it started again."""

from dataclasses import dataclass, replace

import numpy as np

from replay_assets.columns.arrays import Ints, Mask
from replay_assets.columns.rows import flag_rows, follow, holds_at
from replay_assets.evidence.fix._arrays import (
    NONE,
    Columns,
    combine,
    count,
    either,
    first_equal,
    first_row,
    last_true,
    latest,
    previous_equal,
)
from replay_assets.evidence.fix._messages import Messages, MsgType
from replay_assets.evidence.fix._times import SECOND, TRADING_DAY, steadied


@dataclass(frozen=True)
class Orders(Messages):
    """The order messages, oldest first."""

    content: Ints  # equal for messages that ask for the same thing
    stream: Ints  # equal while a session's sequence numbers keep rising
    run: Ints
    after_logout: Mask  # the sender had logged out since the order before
    alive_until: Ints  # its last sign of life before the next order or Logon
    only_resent: Mask  # seen first, or only, with 43=Y
    gap_filled: Mask
    resend_of: Ints  # for 97=Y, the earlier order with the same ID and content


@dataclass(frozen=True)
class Streams(Columns):
    """When each run of sequence numbers began."""

    stream: Ints
    venue: Ints
    time: Ints


@dataclass(frozen=True)
class Timeline:
    orders: Orders
    streams: Streams
    logons: int
    retransmissions: int


def build_timeline(outgoing: Messages) -> Timeline:
    clock = steadied(outgoing.time, outgoing.file)
    by_time = np.argsort(clock, kind="stable")
    sent, clock = outgoing[by_time], clock[by_time]
    content = combine(sent.type, sent.symbol, sent.side, sent.qty, sent.price, sent.details)
    identity = combine(sent.clordid, content)
    stream, restarts = _streams(sent, identity)
    opens = flag_rows(first_row(stream, stream != NONE, int(stream.max()) + 1), len(sent))
    streams = Streams(stream, sent.target, clock)[opens]

    original = _originals(sent, identity, stream)
    is_order = sent.is_order
    retransmitted = original != np.arange(len(sent))
    late = is_order & ~retransmitted & (sent.poss_dup | flag_rows(original[original > np.arange(len(sent))], len(sent)))
    kept = ~retransmitted & (is_order | ~sent.poss_dup)
    time = np.where(late, either(sent.orig_time, sent.time), clock)
    rows = _with_late_orders_in_place(np.flatnonzero(kept & ~late), np.flatnonzero(late), time, stream, sent.seq)

    logon = sent.type == MsgType.LOGON
    time, ordering = np.maximum.accumulate(time[rows]), np.flatnonzero(is_order[rows])
    starts = _run_starts((logon | restarts)[rows], late[rows], time)
    logouts = np.cumsum(sent.type[rows] == MsgType.LOGOUT)[ordering]
    turns = np.append(np.flatnonzero(starts | is_order[rows]), len(rows))
    alive_until = time[turns[np.searchsorted(turns, ordering, side="right")] - 1]

    rows = rows[ordering]
    messages = replace(sent[rows], time=time[ordering])
    orders = Orders(
        **vars(messages),
        content=content[rows],
        stream=stream[rows],
        run=np.cumsum(starts, dtype=np.int64)[ordering],
        after_logout=np.diff(logouts, prepend=0) > 0,
        alive_until=alive_until,
        only_resent=late[rows],
        gap_filled=_gap_filled(sent, stream, rows),
        resend_of=_resend_of(messages, identity[rows]),
    )
    return Timeline(orders, streams, count(logon), count(retransmitted))


def _streams(sent: Messages, identity: Ints) -> tuple[Ints, Mask]:
    """Number the stretches between sequence resets, and flag the resets that show without a Logon."""
    first_hand = np.flatnonzero(~sent.poss_dup)
    previous = np.full(len(sent), NONE)
    previous[first_hand] = follow(first_hand, previous_equal(sent.target[first_hand]))
    step = np.where((previous == NONE) | (sent.seq == NONE), 1, sent.seq - sent.seq[previous])
    logon = sent.type == MsgType.LOGON
    # A log cut down to orders and reports has no Logon. An original that follows its own copy is no reset.
    fell_back = sent.is_order & (step < 0) & (sent.time > sent.time[previous]) & ~holds_at(logon, previous)
    suspects = np.flatnonzero(fell_back | sent.poss_dup)
    twins = combine(sent.seq[suspects], identity[suspects])
    fell_back[suspects] &= ~sent.poss_dup[suspects[first_equal(twins)]]
    resets = fell_back | (logon & (sent.resets_seq | (step <= 0)))

    by_venue = np.argsort(sent.target, kind="stable")
    stream = np.empty(len(sent), dtype=np.int64)
    stream[by_venue] = np.cumsum(resets[by_venue] | (np.diff(sent.target[by_venue], prepend=NONE) != 0))
    return stream, fell_back


def _originals(sent: Messages, identity: Ints, stream: Ints) -> Ints:
    """For each row, the row that it is a retransmission of, or itself. An unflagged one is the original."""
    original = np.arange(len(sent))
    rows = np.flatnonzero(sent.is_order & (np.bincount(identity)[identity] > 1))
    rows = rows[np.argsort(sent.poss_dup[rows], kind="stable")]
    alike, own = sent[rows], np.arange(len(rows))
    by_number = np.where(alike.seq == NONE, own, first_equal(combine(identity[rows], stream[rows], alike.seq)))
    # Across a reset only OrigSendingTime ties a copy to its original, and some engines cut it to seconds.
    first_sent = either(alike.orig_time, alike.time) // SECOND
    by_time = first_equal(combine(identity[rows], alike.target, first_sent))
    found = np.where((by_number == own) & alike.poss_dup & ~alike.poss_dup[by_time], by_time, by_number)
    original[rows] = rows[found[found]]
    return original


def _with_late_orders_in_place(prompt: Ints, late: Ints, time: Ints, stream: Ints, seq: Ints) -> Ints:
    """An order that shows only as a resend belongs where its time, and above all its sequence number, put it."""
    before = np.searchsorted(time[prompt], time[late], side="right")
    if len(late) and len(prompt):
        rank = np.unique(seq, return_inverse=True)[1] + stream * len(seq)
        by_rank = np.argsort(rank[prompt], kind="stable")
        above = np.searchsorted(rank[prompt][by_rank], rank[late])
        for neighbour, bound, shift in ((above - 1, np.maximum, 1), (above, np.minimum, 0)):
            place = np.append(by_rank, NONE)[neighbour]
            binds = (follow(stream[prompt], place) == stream[late]) & (seq[late] != NONE)
            before = np.where(binds, bound(before, place + shift), before)
        # Its time must not drag the later messages along.
        time[late] = np.minimum(time[late], np.append(time[prompt], time.max())[before])
    order = np.lexsort((seq[late], before))
    return np.insert(prompt, before[order], late[order])


def _run_starts(logons: Mask, late: Mask, time: Ints) -> Mask:
    """Orders stored just before a Logon are the old process's last or the new one's first: the longest pause tells."""
    starts = logons.copy()
    prompt_before = last_true(~late)
    for logon in np.flatnonzero(logons[1:] & late[:-1]) + 1:
        first = int(prompt_before[logon - 1])
        pauses = np.diff(time[max(first, 0) : logon + 1])
        starts[logon] = False
        starts[0 if first == NONE else logon - np.argmax(pauses[::-1])] = True
    return starts


def _gap_filled(sent: Messages, stream: Ints, rows: Ints) -> Mask:
    fills = np.flatnonzero((sent.type == MsgType.SEQUENCE_RESET) & (sent.ref_seq > sent.seq))
    numbers = np.concatenate([sent.seq[fills], sent.ref_seq[fills], sent.seq[rows]])
    ranks = np.unique(numbers, return_inverse=True)[1] + stream[np.concatenate([fills, fills, rows])] * len(numbers)
    firsts, ends, own = np.split(ranks, [len(fills), 2 * len(fills)])
    covered: Mask = np.searchsorted(np.sort(firsts), own, "right") > np.searchsorted(np.sort(ends), own, "right")
    return covered


def _resend_of(orders: Messages, identity: Ints) -> Ints:
    plain = ~orders.poss_resend
    if plain.all():
        return np.full(len(orders), NONE)
    key = combine(identity)
    earlier = either(latest(key, plain, key, np.arange(len(key))), first_equal(key))
    recent = orders.time - orders.time[earlier] < TRADING_DAY
    return np.where(orders.poss_resend & (earlier < np.arange(len(key))) & recent, earlier, NONE)
