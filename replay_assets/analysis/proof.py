"""Would the recommended fix have held? This incident's own messages, replayed under it.

Under the fix a message's ID is its signal's deterministic ID, and the sender drops a message whose ID it has
let out within the window.
"""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pandas as pd

from replay_assets.analysis.repeats import DedupWindow
from replay_assets.columns.arrays import Ints
from replay_assets.columns.rows import first_of_group, flag_rows, follow, group_starts, holds_at, roots, rows_of


@dataclass(frozen=True)
class LetThrough:
    """The repeated messages that a window lets out, and those of them that the venue accepted as duplicates."""

    messages: int
    duplicates: int


@dataclass(frozen=True)
class FixProof:
    repeated_messages: int
    recommended: LetThrough
    outage_only: LetThrough | None
    broken_chains_left: int


def prove_fix(
    signals: pd.DataFrame,
    sent: pd.DataFrame,
    verdicts: pd.DataFrame,
    repeats: pd.DataFrame,
    duplicates: pd.DataFrame,
    broken_chains: pd.DataFrame,
    dedup_window: DedupWindow,
) -> FixProof:
    is_duplicate = flag_rows(duplicates["row"].to_numpy(), len(sent))

    def let_through(window_sec: Decimal) -> LetThrough:
        rows = _repeats_let_through(repeats, int(window_sec.scaleb(9)))
        return LetThrough(len(rows), int(is_duplicate[rows].sum()))

    return FixProof(
        repeated_messages=int((~repeats["is_first"]).sum()),
        recommended=let_through(dedup_window.recommended_window_sec),
        outage_only=None if dedup_window.outage_sec is None else let_through(dedup_window.outage_sec),
        broken_chains_left=_broken_under_stable_ids(signals, sent, verdicts, repeats, broken_chains),
    )


def _repeats_let_through(repeats: pd.DataFrame, window_ns: int) -> Ints:
    """Each pass lets out every offset's first waiting message, whose record then stops those within the window."""
    rows, offsets, delays = (repeats[name].to_numpy() for name in ("row", "offset", "delay_ns"))
    passed = [rows[:0]]
    while len(rows):
        too_late = delays - delays[first_of_group(group_starts(offsets))] > min(window_ns, 2**63 - 1)
        rows, offsets, delays = rows[too_late], offsets[too_late], delays[too_late]
        passed.append(rows[group_starts(offsets)])
    return np.concatenate(passed)


def _broken_under_stable_ids(
    signals: pd.DataFrame, sent: pd.DataFrame, verdicts: pd.DataFrame, repeats: pd.DataFrame, broken: pd.DataFrame
) -> int:
    """Only each offset's first message goes out, and names the right ID.

    It keeps its verdict, unless it was rejected while its own chain was broken: then it fares as its target does.
    """
    firsts = np.flatnonzero(~flag_rows(repeats["row"].to_numpy()[~repeats["is_first"]], len(sent))).astype(np.int32)
    signal_rows = rows_of(sent["offset"].to_numpy(), signals["offset"].to_numpy())
    first_message = np.full(len(signals) + 1, -1, np.int32)
    first_message[signal_rows[firsts]] = firsts
    changes = firsts[(sent["msg_type"] != "new").to_numpy()[firsts]]
    targets = np.full(len(sent), -1, np.int32)
    targets[changes] = follow(first_message[:-1], follow(signals["ref_row"].to_numpy(), signal_rows[changes]))

    is_rejected = (verdicts["verdict"] == "rejected").to_numpy()
    follows_target = is_rejected & flag_rows(broken["row"].to_numpy(), len(sent))
    stands = ~is_rejected[roots(np.where(follows_target, targets, -1))]
    return int((~holds_at(stands, targets[changes])).sum())
