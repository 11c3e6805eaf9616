"""Reading off the whole tables what the rules need to know beyond one order."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from replay_assets.book.orders import Tables
from replay_assets.book.setting import Journal, Present, Setting
from replay_assets.book.touched import RunSpans
from replay_assets.columns.arrays import has_several, pick
from replay_assets.columns.dictionaries import same_labels
from replay_assets.columns.rows import flag_rows, holds_at, only_where
from replay_assets.model.evidence import VENUE_EVENTS, Said
from replay_assets.model.id_rule import IdRule
from replay_assets.model.money import Valuation
from replay_assets.model.provenance import Provenance
from replay_assets.model.recovery import RECOVERY
from replay_assets.model.sides import sign
from replay_assets.model.table import texts


def survey_setting(
    tables: Tables,
    spans: RunSpans,
    provenance: Provenance,
    valuation: Valuation,
    id_rule: IdRule,
    recovery: pd.DataFrame,
) -> Setting:
    events = tables.events
    disconnects = (
        events[events["kind"] == Said.DISCONNECTED]
        .sort_values("time")
        .drop_duplicates(["session", "account", "symbol", "side"], keep="last")
    )
    return Setting(
        present=Present(provenance.as_of),
        is_zoned=provenance.zone is not None,
        valuation=valuation,
        id_rule=id_rule,
        journal=Journal(RECOVERY.rows(recovery)),
        clock_leads=tables.links.clock_leads,
        signals_are_stated="signals" not in provenance.reconstructed,
        has_several_accounts=has_several(tables.messages["account"]),
        open_qty_sessions=_open_qty_sessions(tables),
        mass_cancels=VENUE_EVENTS.rows(events[events["kind"] == Said.MASS_CANCELLED]),
        disconnects=VENUE_EVENTS.rows(disconnects),
        first_logged={stream: min(span.first for span in runs) for stream, runs in spans.items()},
        inherited=_inherited(tables),
    )


def _open_qty_sessions(tables: Tables) -> Collection[str | None]:
    """Where a partly filled order was replaced, and all of the replace's OrderQty was then open."""
    events, messages, about = tables.events, tables.messages, tables.links.events["message"].to_numpy()
    if events["leaves_qty"].isna().all():
        return ()
    is_replace = (messages["msg_type"] == "replace").to_numpy()
    rows = np.flatnonzero(events["kind"].isin([Said.REPLACED, Said.ACCEPTED]) & holds_at(is_replace, about))
    rows = rows[same_labels(pick(events["leaves_qty"], rows), messages["qty"], about[rows])]
    fills = np.flatnonzero((events["kind"] == Said.FILL) & (about >= 0))
    targets = tables.links.messages["target"].to_numpy()[about[rows]]
    was_busted = flag_rows(about[events["kind"].isin([Said.BUST, Said.CORRECTION])], len(messages))
    first_fill = events["time"].take(fills).groupby(about[fills]).min().reindex(targets)
    had_filled = (first_fill.to_numpy() < events["time"].to_numpy()[rows]) & ~holds_at(was_busted, targets)
    cum_qty = pick(events["cum_qty"], rows)
    shows_fills = (cum_qty.notna() & (cum_qty.astype("str") != "0")).to_numpy()
    return dict.fromkeys(texts(pick(messages["session"], about[rows[had_filled | shows_fills]])))


def _inherited(tables: Tables) -> Collection[tuple[str | None, str | None, int]]:
    """Only for the changes that name no order and have no signal that does, which are few."""
    messages, linked = tables.messages, tables.links.messages
    rows = np.flatnonzero(tables.is_touched & (linked["target"] < 0))
    families = linked["family"].to_numpy()[rows]
    first_intents = pick(tables.signals["intent"], only_where(families < len(tables.signals), families))
    lost = messages[["run_id", "symbol", "side"]].take(rows[first_intents != "new"])
    if lost.empty:
        return ()
    run_starts = messages["run_id"].drop_duplicates()
    started = dict(zip(texts(run_starts), run_starts.index, strict=True))
    news = messages[["symbol", "side"]][messages["msg_type"] == "new"].drop_duplicates()[::-1]
    first_new = {
        (symbol, sign(side)): row
        for row, symbol, side in zip(news.index, texts(news["symbol"]), texts(news["side"]), strict=True)
    }
    found = zip(*(texts(lost[name]) for name in lost), strict=True)
    return dict.fromkeys(
        (run, symbol, sign(side))
        for run, symbol, side in found
        if first_new.get((symbol, sign(side)), len(messages)) < started[run]
    )
