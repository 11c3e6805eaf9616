"""The headline figures of each finding, under the names that the reports, the UI and the events share."""

from collections.abc import Iterable
from dataclasses import asdict
from decimal import Decimal
from typing import TypeAlias

import pandas as pd

from replay_assets.analysis.checks import Check
from replay_assets.analysis.crash import Crash
from replay_assets.analysis.duplicates import new_order_notional
from replay_assets.analysis.ids import surplus_ids
from replay_assets.analysis.plan import ACTIONS
from replay_assets.analysis.proof import FixProof
from replay_assets.analysis.repeats import DedupWindow, offsets_sent_twice, offsets_with_two_ids
from replay_assets.analysis.replay import replay_notional
from replay_assets.columns.amounts import Amounts
from replay_assets.columns.rows import holds_at

# None is a figure that cannot be known.
Figure: TypeAlias = int | Decimal | str | None
Figures: TypeAlias = dict[str, Figure]


def _counts(column: pd.Series, names: Iterable[str], prefix: str = "") -> Figures:
    return {prefix + name: int((column == name).sum()) for name in names}


def crash_figures(crash: Crash) -> Figures:
    names = ("crashed_run", "resumed_run", "committed_offset", "last_sent_offset", "replay_from", "replay_to")
    return {name: getattr(crash, name) for name in names}


def replay_figures(replay_range: pd.DataFrame) -> Figures:
    return {
        "window_signals": len(replay_range),
        "window_orders": int((replay_range["intent"] != "hold").sum()),
        "window_notional_krw": replay_notional(replay_range).total(),
    }


def id_figures(signals: pd.DataFrame, id_collisions: pd.DataFrame, repeats: pd.DataFrame) -> Figures:
    is_order, references = (signals["intent"] != "hold").to_numpy(), signals["ref_row"].to_numpy()
    return {
        "order_signals": int(is_order.sum()),
        "distinct_deterministic_ids": int(is_order.sum()) - surplus_ids(id_collisions),
        "offsets_sent_twice": offsets_sent_twice(repeats),
        "offsets_with_two_sent_ids": offsets_with_two_ids(repeats),
        "chain_resolvable": int(holds_at(is_order, references[references >= 0]).sum()),
    }


def duplicate_figures(duplicates: pd.DataFrame) -> Figures:
    return {
        "dup_accepted": len(duplicates),
        **_counts(duplicates["msg_type"], ("new", "cancel", "replace"), "dup_"),
        "dup_notional_krw": new_order_notional(duplicates).total(),
    }


def broken_figures(broken_chains: pd.DataFrame) -> Figures:
    return {"broken_total": len(broken_chains), **_counts(broken_chains["reason"], ("unknown_orig", "orig_rejected"))}


def chain_figures(broken_chains: pd.DataFrame, sent: pd.DataFrame) -> Figures:
    return {"chain_messages": int((sent["msg_type"] != "new").sum()), **broken_figures(broken_chains)}


def window_figures(dedup_window: DedupWindow) -> Figures:
    return asdict(dedup_window)


def mode_figures(commit_modes: pd.DataFrame) -> Figures:
    modes = commit_modes.set_index("mode").to_dict("index")
    return {
        "commit_after_duplicates": modes.get("commit_after", {}).get("duplicate_orders"),
        "commit_before_missing": modes.get("commit_before", {}).get("missing_orders"),
    }


def plan_figures(plan: pd.DataFrame) -> Figures:
    return {"actions_total": len(plan), **_counts(plan["action"], ACTIONS, "actions_")}


def exposure_figures(exposure: pd.DataFrame) -> Figures:
    names = ("excess_filled_notional", "surplus_live_notional", "worst_case_notional")
    return {"exposed_symbols": len(exposure), **{name: Amounts.of(exposure[name]).total() for name in names}}


def proof_figures(fix_proof: FixProof) -> Figures:
    return {
        "duplicates_left": fix_proof.recommended.duplicates,
        "broken_chains_left": fix_proof.broken_chains_left,
        "duplicates_with_outage_window": fix_proof.outage_only.duplicates if fix_proof.outage_only else None,
    }


def check_figures(evidence_checks: Iterable[Check]) -> Figures:
    return {"failed_checks": sum(check.failures > 0 for check in evidence_checks)}
