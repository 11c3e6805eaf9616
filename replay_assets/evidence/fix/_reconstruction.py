"""From the messages of a log to everything that an incident's files say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from replay_assets.columns.arrays import Ints, Mask
from replay_assets.columns.rows import flag_rows, follow
from replay_assets.evidence.fix._arrays import NONE, combine, count, first_row, rows_among
from replay_assets.evidence.fix._crash import Crash, find_crash
from replay_assets.evidence.fix._executions import Executions, find_executions, orders_missing_fills
from replay_assets.evidence.fix._ledger import Ledger, build_ledger
from replay_assets.evidence.fix._messages import Log, Messages
from replay_assets.evidence.fix._options import ImportOptions
from replay_assets.evidence.fix._outcomes import settle
from replay_assets.evidence.fix._pairing import Pairing, pair_by_content, pair_by_offset
from replay_assets.evidence.fix._parties import Parties, split_by_party
from replay_assets.evidence.fix._reading import read_logs
from replay_assets.evidence.fix._replies import ACCEPTANCES, Replies, interpret
from replay_assets.evidence.fix._signals import Signals, reconstruct_signals
from replay_assets.evidence.fix._timeline import build_timeline
from replay_assets.evidence.fix._times import parse_time


@dataclass(frozen=True)
class Reconstruction:
    log: Log
    options: ImportOptions
    parties: Parties
    ledger: Ledger
    replies: Replies
    executions: Executions  # `order` is a row of the ledger
    pairing: Pairing
    signals: Signals
    crash: Crash
    answered: Mask  # the messages whose verdict is written
    currencies: list[str]
    logons: int
    retransmitted_orders: int
    repeated_replies: int
    # What could not be used
    termless_orders: Messages
    termless_but_not_refused: Messages
    stray_replies: Messages
    missing_fills: Messages

    @property
    def currency(self) -> str | None:
        return self.currencies[0] if len(self.currencies) == 1 else None


def reconstruct(paths: Sequence[Path], options: ImportOptions) -> Reconstruction:
    messages, log = read_logs(paths, options.offset_tag)
    parties, outgoing, received = split_by_party(messages, log, options.sender)
    del messages
    timeline = build_timeline(outgoing)
    orders = timeline.orders
    replies, repeated = interpret(received, orders, log)
    del outgoing, received
    outcomes = settle(replies, orders, timeline.streams, len(log.ids))
    ledger, written = build_ledger(orders, outcomes, log, options)
    executions, stray_trades = find_executions(replies, outcomes, written, log)
    stray = flag_rows(stray_trades, len(replies)) | (np.isin(replies.meaning, ACCEPTANCES) & (outcomes.subject == NONE))

    crashed_at = None if options.crashed_at is None else parse_time(options.crashed_at)
    pairing = pair_by_offset(ledger) if options.has_offsets else pair_by_content(ledger, crashed_at)
    crash = find_crash(ledger, pairing, log, crashed_at, parties.last_time)
    termless = ~written & ~outcomes.only_a_resend
    return Reconstruction(
        log=log,
        options=options,
        parties=parties,
        ledger=ledger,
        replies=replies,
        executions=replace(executions, order=rows_among(written)[executions.order]),
        pairing=pairing,
        signals=reconstruct_signals(ledger, pairing),
        crash=crash,
        answered=_answered_in_turn(ledger, crash.run),
        currencies=_currencies(ledger, replies, log),
        logons=timeline.logons,
        retransmitted_orders=timeline.retransmissions + count(outcomes.only_a_resend),
        repeated_replies=repeated + count(outcomes.repeats),
        termless_orders=orders[termless],
        termless_but_not_refused=orders[termless & ~outcomes.rejected],
        stray_replies=replies[stray],
        missing_fills=orders[orders_missing_fills(executions, replies, orders, outcomes, log)],
    )


def _answered_in_turn(ledger: Ledger, run: Ints) -> Mask:
    """The k-th verdict for an ID in a run is read as the k-th message's, so none may follow a missing one."""
    key = combine(run, ledger.clordid)
    first_unanswered = first_row(key, (ledger.verdict == NONE) & (ledger.clordid != NONE), len(key))[key]
    in_turn: Mask = (ledger.verdict != NONE) & ((first_unanswered == NONE) | (first_unanswered > np.arange(len(key))))
    return in_turn


def _currencies(ledger: Ledger, replies: Replies, log: Log) -> list[str]:
    codes = np.union1d(ledger.currency, follow(replies.currency, ledger.verdict))
    return sorted(log.word(code) for code in codes if code != NONE)
