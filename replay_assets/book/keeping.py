"""From the tables to the book and the plan."""

from collections.abc import Iterable
from decimal import localcontext
from typing import Generic

import numpy as np
import pandas as pd

from replay_assets.book.clocks import on_senders_clock
from replay_assets.book.corrections import corrections
from replay_assets.book.excess import Excess, quantity
from replay_assets.book.manual import ManualOrders
from replay_assets.book.orders import Order, Tables
from replay_assets.book.outcomes import outcomes, overdone
from replay_assets.book.queries import is_understood, queries
from replay_assets.book.reuse import Planned, Reuse
from replay_assets.book.review import Review
from replay_assets.book.sends import adopt_manual_sends, is_lost, sends
from replay_assets.book.setting import Setting
from replay_assets.book.surroundings import survey_setting
from replay_assets.book.touched import passed_over, perhaps_passed_over, run_spans, touched_families, touched_messages
from replay_assets.book.unlogged import missing_from_log
from replay_assets.book.unwinds import settle_unwinds
from replay_assets.columns.amounts import EXACT
from replay_assets.model.crash import Crash
from replay_assets.model.findings import BOOK, EXCESS_FILLS, OUTCOME, PLAN, Action, Book, Links, Reason, Status, Verdict
from replay_assets.model.money import ZERO, Valuation
from replay_assets.model.provenance import Provenance
from replay_assets.model.settings import Policy
from replay_assets.model.shelf import Shelf
from replay_assets.model.signal_ids import SignalIds
from replay_assets.model.table import Row, Table

_ROWS_PER_FRAME = 50_000


def keep_book(
    signals: pd.DataFrame,
    messages: pd.DataFrame,
    venue_events: pd.DataFrame,
    links: Links,
    crash: Crash,
    provenance: Provenance,
    valuation: Valuation,
    policy_json: Policy,
    recovery_csv: pd.DataFrame,
    shelf: Shelf | None = None,
) -> Book:
    is_touched = touched_messages(messages, links)
    spans, pruned_through = run_spans(messages), provenance.pruned_through
    is_surely_passed_over = passed_over(signals, spans, crash, pruned_through)
    is_passed_over = is_surely_passed_over | perhaps_passed_over(
        signals, spans, crash, pruned_through, policy_json.commit_every
    )
    tables = Tables(
        signals, messages, on_senders_clock(venue_events, links.clock_leads), links, is_passed_over, is_touched
    )
    setting = survey_setting(tables, spans, provenance, valuation, policy_json.id_rule, recovery_csv)
    planner = _Planner(setting)
    reuse = Reuse(
        tables, touched_families(messages, links, is_touched, is_passed_over), setting, provenance.as_of, shelf
    )
    with localcontext(EXACT):
        lost = planner.take(tables.orders(reuse.to_redo), reuse)
        rows = np.array([order.wishes[0].row for order in lost], np.int64)
        send_ids = SignalIds(signals, policy_json).at(rows).to_pylist() if lost else []
        planner.finish(dict(zip(lost, send_ids, strict=True)), tables, crash, recovery_csv)
        book = planner.book(
            int((is_surely_passed_over & ~tables.was_sent).sum()),
            int((links.messages["verdict"] == Verdict.IN_FLIGHT).sum()),
            provenance,
        )
    reuse.keep(book.plan)
    return book


class _Rows(Generic[Row]):
    """Collects rows into frames as they come, since a whole day replayed has millions."""

    def __init__(self, table: Table[Row], *first: pd.DataFrame) -> None:
        self._table, self._frames = table, list(first)
        self._rows: list[Row] = []

    def add(self, rows: Iterable[Row]) -> None:
        self._rows += rows
        if len(self._rows) >= _ROWS_PER_FRAME:
            self._frames.append(self._table.frame(self._rows))
            self._rows = []

    def frame(self) -> pd.DataFrame:
        return self._table.concat([*self._frames, self._table.frame(self._rows)])


class _Planner:
    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self._steps, self._entries = _Rows(PLAN), _Rows(BOOK)
        self._excesses: list[Excess] = []

    def take(self, orders: Iterable[Order], reuse: Reuse) -> list[Order]:
        """Plans for each touched order. Gives back the lost ones, which must wait for the manual orders."""
        lost, holds_until = [], dict[int, int]()
        for order in orders:
            if is_lost(order):
                lost.append(order)
            elif order.is_touched:
                self._plan(Review.of(order, self._setting))
            until = self._setting.present.answers_hold_until()
            holds_until[order.family] = min(until, holds_until.get(order.family, until))
        # What becomes of these depends on other orders.
        for order in (*lost, *(excess.review.order for excess in self._excesses)):
            holds_until.pop(order.family, None)
        planned = reuse.completed(Planned(self._steps.frame(), self._entries.frame()), holds_until)
        self._steps, self._entries = _Rows(PLAN, planned.steps), _Rows(BOOK, planned.entries)
        return lost

    def finish(self, lost: dict[Order, str], tables: Tables, crash: Crash, recovery: pd.DataFrame) -> None:
        """`lost` has each lost order's deterministic ID."""
        self._steps.add(unexplained := list(missing_from_log(tables, crash, lost.values(), self._setting)))
        if not (lost or self._excesses):
            return
        manual = self._manual_orders(lost, tables, crash, recovery)
        for order, clordid in lost.items():
            adopt_manual_sends(order, clordid, manual, self._setting)
        for order, clordid in lost.items():
            if order.is_touched and self._plan(review := Review.of(order, self._setting)) and not unexplained:
                self._steps.add(sends(review, clordid, manual))
        self._excesses.sort(key=lambda excess: excess.review.order.family)
        self._steps.add(settle_unwinds(self._excesses, manual, self._setting))
        self._steps.add(step for excess in self._excesses for step in excess.steps())

    def book(self, skipped_signals: int, in_flight: int, provenance: Provenance) -> Book:
        plan = self._steps.frame().drop_duplicates("action_id")
        rank = plan["action"].astype("str").map({action: rank for rank, action in enumerate(Action)})
        plan = (
            plan.assign(rank=rank)
            .sort_values(["rank", "family"], kind="stable", ignore_index=True)
            .drop(columns="rank")
        )
        working = [step for excess in self._excesses for step in excess.working]
        queried = set(plan["clordid"][plan["reason"] == Reason.NO_VERDICT]) if working else set()
        if any(step.clordid not in queried for step in working) or (plan["action"] != Action.QUERY).any():
            status = Status.OPEN
        else:
            status = Status.IN_DOUBT if len(plan) or in_flight or provenance.replay_in_doubt else Status.CLOSED
        return Book(
            status=status,
            copies=self._entries.frame().sort_values("family", kind="stable", ignore_index=True),
            plan=plan,
            excess_fills=EXCESS_FILLS.frame([fill for excess in self._excesses for fill in excess.fills]),
            outcome=OUTCOME.frame(list(outcomes(self._excesses))),
            working=PLAN.frame(working),
            overdone=PLAN.frame(list(overdone(self._excesses))),
            skipped_signals=skipped_signals,
            in_flight=in_flight,
        )

    def _plan(self, review: Review) -> bool:
        """Whether the order's state is known, so that it may have steps other than queries."""
        self._entries.add(map(review.entry, review.order.copies))
        self._steps.add(asked := list(queries(review)))
        if not is_understood(review):
            return False
        is_known = not asked and all(message.verdict != Verdict.IN_FLIGHT for message in review.order.sent)
        if is_known:
            self._steps.add(corrections(review))
        if excess := Excess.of(review, is_in_doubt=not is_known):
            self._excesses.append(excess)
        return is_known

    def _manual_orders(
        self, lost: dict[Order, str], tables: Tables, crash: Crash, recovery: pd.DataFrame
    ) -> ManualOrders:
        totals: dict[tuple[object, ...], list[Excess]] = {}
        for excess in self._excesses:
            totals.setdefault((excess.review.place["symbol"], excess.side_sign), []).append(excess)
        sizes = [[quantity(excess.lots) for excess in group] for group in totals.values()]
        return ManualOrders.select(
            tables,
            crash.crashed_at,
            self._setting.present.time(),
            symbols={
                *(excess.review.place["symbol"] for excess in self._excesses),
                *(o.wishes[0].symbol for o in lost),
            },
            quantities={
                *(size for group in sizes for size in (*group, sum(group, ZERO))),
                *(wish.qty for order in lost for wish in order.wishes if wish.qty),
            },
            names={*lost.values(), *recovery["clordid"].dropna(), *recovery["step_clordid"].dropna()},
        )
