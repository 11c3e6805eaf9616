"""Reconstructs the signals: one for each offset, with the signal that a cancel or replace refers to."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from replay_assets.columns.arrays import Ints, Mask
from replay_assets.columns.rows import flag_rows, follow
from replay_assets.evidence.fix._arrays import (
    NONE,
    Columns,
    combine,
    count,
    either,
    first_row,
    last_row,
    latest,
    shared_keys,
)
from replay_assets.evidence.fix._ledger import Ledger
from replay_assets.evidence.fix._messages import MsgType
from replay_assets.evidence.fix._pairing import Pairing


@dataclass(frozen=True)
class Signals(Columns):
    """By offset."""

    offset: Ints
    message: Ints  # the ledger row that gives its terms
    ref: Ints  # a row of this table
    ref_guessed: Mask


def reconstruct_signals(ledger: Ledger, pairing: Pairing) -> Signals:
    offsets, signal = np.unique(pairing.offset, return_inverse=True)
    every = np.ones(len(ledger), dtype=bool)
    first, last = first_row(signal, every, len(offsets)), last_row(signal, every, len(offsets))
    named = follow(signal, either(ledger.changes, _named_by_offset(ledger)))
    ref = follow(named, first_row(signal, (named != NONE) & (named < signal), len(offsets)))
    run = np.cumsum(pairing.run_starts, dtype=np.int64)
    # A restarted sender that has lost its IDs sends one that nobody knows, and the venue says so.
    lost = (ledger.type[first] != MsgType.NEW) & (ref == NONE) & ledger.rejected[last] & (run[first] > run[0])
    guess = _only_candidates(ledger[first], run[first], run[last], ref, lost) if lost.any() else ref
    return Signals(offsets, last, guess, guess != ref)


def _named_by_offset(ledger: Ledger) -> Ints:
    """An OrigClOrdID that was never sent may still carry its order's offset, under the restarted run's prefix."""
    rows = np.flatnonzero((ledger.orig_offset != NONE) & (ledger.type != MsgType.NEW) & ~ledger.accepted)
    named = np.full(len(ledger), NONE)
    if len(rows):
        keys, wanted = shared_keys(
            [ledger.offset, ledger.symbol, ledger.side],
            [ledger.orig_offset[rows], ledger.symbol[rows], ledger.side[rows]],
        )
        named[rows] = latest(keys, ledger.type != MsgType.CANCEL, wanted, rows - 1)
    return named


def _only_candidates(signals: Ledger, first_run: Ints, last_run: Ints, ref: Ints, lost: Mask) -> Ints:
    """`ref`, with each lost reference filled in where just one order from before the restart fits it."""
    book = combine(signals.symbol, signals.side)
    latest_of_an_order = (signals.type != MsgType.CANCEL) & ~flag_rows(ref, len(ref))
    candidates: defaultdict[int, list[int]] = defaultdict(list)
    for row in np.flatnonzero(latest_of_an_order & np.isin(book, book[lost])).tolist():
        candidates[book[row]].append(row)
    arrays = {key: np.array(rows) for key, rows in candidates.items()}

    ref = ref.copy()
    for row in np.flatnonzero(lost & np.isin(book, list(arrays))).tolist():
        rows = arrays[book[row]]
        fits = latest_of_an_order[rows] & (last_run[rows] < first_run[row]) & (rows < row)
        if signals.type[row] == MsgType.CANCEL:
            for terms in (signals.qty, signals.price):
                fits &= (terms[row] == NONE) | (terms[rows] == terms[row])
        if count(fits) == 1:
            ref[row] = rows[fits][0]
            latest_of_an_order[ref[row]] = False
    return ref
