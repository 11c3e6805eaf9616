"""Orders that only the venue's side shows, as one entered on its screen is. They may also be other people's."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from replay_assets.book import action_ids
from replay_assets.book.orders import Order, Sent, Tables
from replay_assets.book.setting import Setting
from replay_assets.columns.arrays import is_one_of, pick
from replay_assets.model.crash import Cause, Crash
from replay_assets.model.evidence import VENUE_EVENTS, WIDER_SOURCES, Said, State, VenueEvent
from replay_assets.model.findings import Action, Reason, Step, Verdict
from replay_assets.model.money import ZERO

_REFUSALS = (Said.REJECTED, Said.BOUNCED, Said.NOT_FOUND)


def unlogged_orders(
    tables: Tables, symbols: Collection[str | None], names: Collection[str], as_of: int
) -> Iterator[Order]:
    """Those in these symbols, or under one of these names or an action ID."""
    events = tables.events[tables.links.events["message"] < 0]
    events = events[events["clordid"].notna() | events["order_id"].notna()]
    clordids = events["clordid"].astype("str")
    is_chosen = events["symbol"].isin(symbols) | clordids.isin(names) | action_ids.has_one(clordids)
    is_chosen |= events["order_id"].isin(events["order_id"][is_chosen].dropna())
    rows = events.index.to_numpy(np.int64)[is_chosen]
    by_name: dict[tuple[str, str | None], list[tuple[int, VenueEvent]]] = {}
    orders: list[list[tuple[int, VenueEvent]]] = []
    for row, report in zip(rows.tolist(), VENUE_EVENTS.rows(tables.events, rows), strict=True):
        keys = [("order", report.order_id), ("client", report.orig_clordid), ("client", report.clordid)]
        known = [key for key in keys if key[1]]
        reports = next((by_name[key] for key in known if key in by_name), None)
        if reports is None:
            orders.append(reports := [])
        reports.append((row, report))
        by_name |= dict.fromkeys(known, reports)
    return (Order(-1, [], [_as_sent(reports, as_of)]) for reports in orders)


def missing_from_log(tables: Tables, crash: Crash, send_ids: Collection[str], setting: Setting) -> Iterator[Step]:
    """A crash may lose the log's last lines. An order that the venue took then may be any skipped or replayed one."""
    events, messages = tables.events, tables.messages
    shows_an_order = is_one_of(events["kind"], [Said.ACCEPTED, Said.REPLACED, Said.FILL])
    is_ours = ~is_one_of(events["source"], WIDER_SOURCES) & events["clordid"].notna()
    strays = events.take(np.flatnonzero((tables.links.events["message"] < 0) & shows_an_order & is_ours))
    if strays.empty:
        return
    start, end = _when_lines_may_be_lost(messages, crash)
    if (times := strays["time"]).hasnans:
        times = times.fillna(_time_of_last_message_heard_of(tables)[strays.index])
    firsts = strays.assign(time=times).sort_values("time").drop_duplicates("clordid")
    firsts = strays.loc[firsts.index[(firsts["time"] >= start) & ~(firsts["time"] >= end)]]
    by_hand = {*send_ids, *setting.journal.clordids}
    for report in VENUE_EVENTS.rows(firsts):
        new = _as_sent([(0, report)], setting.present.time())
        action_id = action_ids.for_message(Action.QUERY, new, Reason.NOT_IN_LOG)
        if not (new.clordid in by_hand or action_ids.within(new.clordid) or setting.journal.result(action_id)):
            terms = {name: getattr(report, name) for name in ("clordid", "order_id", "account", "symbol", "side")}
            yield Step(
                action=Action.QUERY, reason=Reason.NOT_IN_LOG, action_id=action_id, basis="exact", family=-1, **terms
            )


def _when_lines_may_be_lost(messages: pd.DataFrame, crash: Crash) -> tuple[pd.Timestamp, pd.Timestamp]:
    """During the outage. Where the evidence shows no crash, the lost line may be the very repeat that would show it."""
    if crash.cause != Cause.CRASH:
        times = messages["sent_at"][messages["offset"].notna()]
        return times.min(), times.max()
    crashed, resumed = (
        messages["sent_at"][messages["run_id"] == run] for run in (crash.crashed_run, crash.resumed_run)
    )
    return crashed.max(), resumed.min()


def _time_of_last_message_heard_of(tables: Tables) -> pd.Series:
    """It stands in for the time of a report that has none."""
    return pick(tables.messages["sent_at"], tables.links.events["message"].to_numpy()).ffill()


def _as_sent(events: list[tuple[int, VenueEvent]], as_of: int) -> Sent:
    reports = [report for _, report in events]
    terms = {
        name: next(filter(None, (getattr(report, name) for report in reports)), None)
        for name in ("account", "symbol", "side", "order_qty", "order_price", "clordid", "order_id")
    }
    filled = sum((report.qty or ZERO for report in reports if report.kind == Said.FILL), ZERO)
    shown = max(filled, *((report.cum_qty or ZERO) + (report.leaves_qty or ZERO) for report in reports))
    was_refused = all(report.kind in _REFUSALS or report.state == State.REJECTED for report in reports)
    return Sent(
        sent_at=min((report.time for report in reports if report.time), default=as_of),
        msg_type="new",
        clordid=terms["clordid"] or str(terms["order_id"]),
        account=terms["account"],
        symbol=terms["symbol"],
        side=terms["side"],
        qty=terms["order_qty"] or shown or None,
        price=terms["order_price"],
        verdict=Verdict.REJECTED if was_refused else Verdict.ACCEPTED,
        is_unlogged=True,
        events=events,
    )
