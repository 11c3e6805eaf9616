"""The headline figures of each finding, under the names that the reports, the UI and the events share."""

from collections.abc import Iterable
from dataclasses import asdict
from decimal import Decimal
from typing import TypeAlias

import pandas as pd

from replay_assets.analysis.chains import is_the_senders
from replay_assets.analysis.duplicates import Duplicates, count_offsets
from replay_assets.analysis.ids import Ids
from replay_assets.analysis.replay import Replay
from replay_assets.book.links import CHAIN_FAULTS
from replay_assets.columns.rows import holds_at
from replay_assets.model.crash import Crash
from replay_assets.model.findings import Action, Book, Links
from replay_assets.model.money import single_total, totals_by_currency

# None is a figure that cannot be known.
Figure: TypeAlias = int | Decimal | str | None
Figures: TypeAlias = dict[str, Figure]

STREAM_FIGURES = ("committed_offset", "last_sent_offset", "replay_from", "replay_to")


def _counts(column: pd.Series, names: Iterable[str], prefix: str = "") -> Figures:
    return {prefix + name: int((column == name).sum()) for name in names}


def _money(table: pd.DataFrame, *names: str) -> Figures:
    return {name: single_total(totals_by_currency(table[name], table["currency"])) for name in names}


def crash_figures(crash: Crash) -> Figures:
    """With several streams, no one offset stands for them."""
    offsets = {name: getattr(crash.streams[0], name) if len(crash.streams) == 1 else None for name in STREAM_FIGURES}
    return {"crashed_run": crash.crashed_run, "resumed_run": crash.resumed_run, **offsets}


def replay_figures(replay: Replay) -> Figures:
    return {
        "window_signals": len(replay.signals),
        "window_orders": int((replay.signals["intent"] != "hold").sum()),
        "window_notional_krw": single_total(replay.notional),
    }


def mode_figures(replay: Replay) -> Figures:
    def total(mode: str, column: str) -> int | None:
        return int(replay.modes.loc[replay.modes["mode"] == mode, column].sum()) if len(replay.modes) else None

    return {
        "commit_after_duplicates": total("commit_after", "duplicate_orders"),
        "commit_before_missing": total("commit_before", "missing_orders"),
    }


def id_figures(ids: Ids, links: Links, duplicates: Duplicates) -> Figures:
    is_order, references = ids.is_order, links.signals["ref"].to_numpy()
    return {
        "order_signals": ids.order_signals,
        "distinct_deterministic_ids": ids.order_signals - ids.surplus,
        "offsets_sent_twice": duplicates.window.offsets_sent_twice,
        "offsets_with_two_sent_ids": offsets_with_two_ids(duplicates),
        "chain_resolvable": int(holds_at(is_order, references).sum()),
    }


def offsets_with_two_ids(duplicates: Duplicates) -> int:
    return count_offsets(duplicates.repeats[duplicates.repeats["has_other_id"]])


def duplicate_figures(duplicates: Duplicates) -> Figures:
    return {
        "dup_accepted": len(duplicates.accepted),
        **_counts(duplicates.accepted["msg_type"], ("new", "cancel", "replace"), "dup_"),
        "dup_notional_krw": single_total(duplicates.notional),
    }


def window_figures(duplicates: Duplicates) -> Figures:
    return asdict(duplicates.window)


def broken_figures(broken_chains: pd.DataFrame) -> Figures:
    return {"broken_total": len(broken_chains), **_counts(broken_chains["reason"], CHAIN_FAULTS)}


def chain_figures(broken_chains: pd.DataFrame, messages: pd.DataFrame, links: Links) -> Figures:
    changes = (messages["msg_type"] != "new") & is_the_senders(messages, links)
    return {"chain_messages": int(changes.sum()), **broken_figures(broken_chains)}


def plan_figures(book: Book) -> Figures:
    return {"actions_total": len(book.plan), **_counts(book.plan["action"], Action, "actions_")}


def exposure_figures(exposure: pd.DataFrame) -> Figures:
    money = _money(exposure, "excess_filled_notional", "surplus_live_notional", "worst_case_notional")
    return {"exposed_symbols": exposure["symbol"].nunique(), **money}


def outcome_figures(book: Book) -> Figures:
    return _money(book.outcome, "fees", "realised")
