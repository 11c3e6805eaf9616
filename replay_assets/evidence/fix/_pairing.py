"""Gives every message the offset of its signal, so that two messages with one offset are a replay."""

from dataclasses import dataclass, field

import numpy as np

from replay_assets.columns.arrays import Ints, Mask
from replay_assets.columns.rows import first_of_group, flag_rows, group_starts
from replay_assets.evidence.fix._arrays import NONE, combine, either, first_equal, previous_equal
from replay_assets.evidence.fix._ledger import Ledger
from replay_assets.evidence.fix._overlap import Doubt, find_overlaps
from replay_assets.evidence.fix._times import TRADING_DAY


@dataclass(frozen=True)
class Pairing:
    offset: Ints
    run_starts: Mask
    inferred: Mask
    doubts: list[Doubt] = field(default_factory=list)
    # The log's own offsets could not be kept because of these rows.
    without_offset: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    offset_clashes: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int64))

    @property
    def repeats(self) -> Mask:
        repeats: Mask = previous_equal(self.offset) != NONE
        return repeats


def pair_by_content(ledger: Ledger, crashed_at: int | None) -> Pairing:
    logons = group_starts(ledger.run)
    # The FIX session may outlive the process that feeds it, so a stated crash needs no Logon.
    stated = np.zeros(len(ledger), dtype=bool)
    if crashed_at is not None:
        stated = group_starts(ledger.time > crashed_at)
    orderly = ledger.after_logout | (np.diff(ledger.time, prepend=0) > TRADING_DAY)
    if crashed_at is not None:
        orderly[np.flatnonzero(logons & (ledger.time > crashed_at))[:1]] = False

    rows = np.flatnonzero(ledger.resend_of == NONE)
    starts = np.flatnonzero(group_starts(np.cumsum(logons | stated)[rows]))
    content = combine(ledger.content[rows])
    origins, doubts = find_overlaps(content, combine(content, ledger.clordid[rows]), starts, orderly[rows[starts]])
    origin = np.arange(len(ledger))
    origin[rows] = rows[origins]
    paired = origin != np.arange(len(ledger))
    origin = origin[either(ledger.resend_of, np.arange(len(ledger)))]
    return Pairing(
        offset=combine(origin) + 1,
        run_starts=logons | (stated & paired),
        inferred=flag_rows(origin[paired], len(ledger))[origin],
        doubts=[Doubt(int(rows[doubt.row]), doubt.length, doubt.weakness) for doubt in doubts],
    )


def pair_by_offset(ledger: Ledger) -> Pairing:
    rows = np.arange(len(ledger))
    resent = either(ledger.resend_of, rows)
    stated = ledger.offset[resent]
    claim = combine(stated, np.where(stated == NONE, resent, NONE))
    first = first_equal(claim)
    # A replay may take a new price from the market. An ID reused for other terms, though, is another order.
    kind = combine(ledger.type, ledger.symbol, ledger.side)
    reworded = (ledger.clordid == ledger.clordid[first]) & (ledger.content != ledger.content[first])
    clashes = (kind != kind[first]) | reworded
    signal = combine(claim, ledger.content) if clashes.any() else claim
    offset = signal + 1 if clashes.any() or (stated == NONE).any() else stated

    repeats = first_equal(signal) != rows
    # Offsets that go back show a restart even where the FIX session outlived it.
    rewinds = repeats & (np.diff(offset, prepend=0) <= 0) & (ledger.resend_of == NONE)
    rewinds &= ~np.roll(repeats, 1) | (offset <= offset[first_of_group(group_starts(repeats))])
    return Pairing(
        offset=offset,
        run_starts=group_starts(ledger.run) | rewinds,
        inferred=np.zeros(len(ledger), dtype=bool),
        without_offset=np.flatnonzero(stated == NONE),
        offset_clashes=np.flatnonzero(clashes),
    )
