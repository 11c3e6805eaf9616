"""Playing an order's messages and the venue's reports in time order, which leaves its copies as they stand."""

from bisect import insort
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from replay_assets.book import action_ids
from replay_assets.book.copies import Copy
from replay_assets.book.fills import Fill
from replay_assets.book.orders import Order, Sent
from replay_assets.book.setting import Setting
from replay_assets.book.shared_ids import fits, is_verdict_on
from replay_assets.model.evidence import Said, State, VenueEvent
from replay_assets.model.findings import Action, Reason, Verdict
from replay_assets.model.money import ZERO

_UNANSWERED = (Verdict.UNKNOWN, Verdict.IN_FLIGHT, Verdict.NEVER_ARRIVED)
_NEVER_REST = ("ioc", "fok")


def play(order: Order, setting: Setting) -> dict[int, Decimal]:
    """Fills in `order.copies`. Gives, by signal row, the fills that a replace's quantity leaves out at its venue."""
    history = _History(order, setting)
    for time, _, _, message, report, is_answer in sorted(_timeline(order, setting), key=lambda item: item[:3]):
        if is_answer or (message.msg_type == "new" and report and report.kind != Said.REJECTED):
            history.arrive(message, time)
        if report:
            history.hear(message, report, time)
    for copy in order.copies:
        if copy.open_qty:
            _apply_what_was_said_of_all(copy, setting)
    return history.left_out


def _timeline(order: Order, setting: Setting) -> Iterator[tuple[int, int, int, Sent, VenueEvent | None, bool]]:
    """A verdict without a time follows its message at once. Any other report without one is the latest word."""
    for number, message in enumerate(order.sent):
        reports = [(row, report) for row, report in message.events if report.kind != Said.PENDING]
        verdicts = [item for item in reports if is_verdict_on(item[1], message)] or [
            item for item in reports if item[1].time is not None
        ]
        answer = min(verdicts, key=lambda item: item[1].time or message.sent_at)[1] if verdicts else None
        if answer is None:
            yield message.sent_at, -1, number, message, None, True
        for row, report in message.events:
            time = report.time or (message.sent_at if is_verdict_on(report, message) else setting.present.time())
            yield time, row if report.time or report is not answer else -1, number, message, report, report is answer


class _History:
    def __init__(self, order: Order, setting: Setting) -> None:
        self.left_out: dict[int, Decimal] = {}
        self._order, self._setting, self._copies = order, setting, order.copies
        self._arrived: set[Sent] = set()
        self._heard: set[tuple[str | None, ...]] = set()
        # The strategy's latest terms, and the OrderQty that a replace step would have had at any time since.
        self._latest: Sent | None = None
        self._advised: set[Decimal] = set()

    def arrive(self, message: Sent, time: int) -> None:
        """The verdict on a change may overtake that on the order which it changes."""
        due: list[Sent] = []
        named: Sent | None = message
        while named and named not in self._arrived and (named is message or named.verdict == Verdict.ACCEPTED):
            self._arrived.add(named)
            due.append(named)
            named = named.target if named.verdict == Verdict.ACCEPTED else None
        for each in reversed(due):
            self._apply(each, time)

    def _apply(self, message: Sent, time: int) -> None:
        message.answered_at = None if message.verdict in _UNANSWERED else time
        if message.msg_type != "new":
            self._change(message, time)
        elif message.verdict == Verdict.ACCEPTED:
            message.copy = Copy.of(message, time)
            # A copy whose verdict was lost may be heard of after a later one.
            insort(self._copies, message.copy, key=lambda copy: copy.made_by.sent_at)
        if message.msg_type != "cancel" and not message.is_manual:
            self._latest, self._advised = message, set()
            self._note_advice()

    def hear(self, message: Sent, report: VenueEvent, time: int) -> None:
        copy = self._reported(message, report)
        if message.verdict == Verdict.SAME_ORDER:
            message.copy = copy
        if report.exec_id:
            identity = (report.exec_id, report.kind, report.clordid, report.order_id, str(report.cum_qty))
            if identity in self._heard:
                return
            self._heard.add(identity)
        if report.kind in (Said.BUST, Said.CORRECTION):
            copy = self._take_back(copy, report)
        if copy is None or report.kind == Said.BOUNCED:
            return
        if report.kind == Said.REJECTED:
            if message is copy.made_by:
                copy.end(State.REJECTED)
        elif report.kind == Said.NOT_FOUND:
            if message is copy.held_by and copy.open_qty and report.source != "venue" and time > copy.heard_at:
                copy.doubt = (Reason.MAY_HAVE_ENDED, message)
        elif message.verdict == Verdict.ACCEPTED or report.kind != Said.ACCEPTED:
            copy.hear(report, time)
            if report.kind == Said.REPLACED and report.clordid and message.msg_type == "new":
                # Replaced from elsewhere, as on the venue's screen.
                copy.clordid = report.clordid
            self._note_advice()

    def _change(self, message: Sent, time: int) -> None:
        copy = message.copy = self._addressed(message)
        if copy is None:
            return
        message.is_by_hand = _has_its_steps_id(message, copy) or (
            message.is_paired_by_content and self._is_a_step(message, copy)
        )
        if message.verdict == Verdict.REJECTED and message.is_manual and copy.open_qty:
            if message.msg_type == "cancel" or (message.qty or ZERO) > copy.fills.total:
                copy.doubt = (Reason.STEP_REFUSED, message)
        elif message.verdict == Verdict.ACCEPTED and message.msg_type == "cancel":
            copy.end(State.CANCELLED)
        elif message.verdict == Verdict.ACCEPTED:
            qty_is_open = message.session in self._setting.open_qty_sessions
            if qty_is_open:
                self.left_out.setdefault(message.signal_row, copy.fills.total)
            copy.replace(message, qty_is_open)
            copy.heard_at = max(copy.heard_at, time)

    def _addressed(self, change: Sent) -> Copy | None:
        """By order ID, its own or its verdict's; else the newest live copy with the ClOrdID; else the last with it."""
        told = [report.order_id for _, report in change.events if is_verdict_on(report, change)]
        by_order_id = filter(None, map(self._with_order_id, (change.order_id, *told)))
        # A replace may be given a new order ID, but any other is that of a copy whose own was never heard.
        is_unheard = bool(change.order_id or (change.msg_type == "cancel" and any(told)))
        named = next(by_order_id, None) or self._live_under(change.orig_clordid, prefer_without_id=is_unheard)
        return named or (change.target.copy if change.target else None)

    def _reported(self, message: Sent, report: VenueEvent) -> Copy | None:
        own = message.copy or (self._addressed(message) if message.msg_type != "new" else None)
        if own and (report.order_id in own.order_ids or is_verdict_on(report, message)):
            return own
        if named := self._with_order_id(report.order_id):
            return named
        if message.verdict in (Verdict.UNKNOWN, Verdict.IN_FLIGHT) or (own and (own.open_qty or report.order_id)):
            return own
        is_trade = report.kind in (Said.FILL, Said.CLOSED)
        return (self._live_under(report.clordid) if is_trade or own is None else None) or own

    def _with_order_id(self, order_id: str | None) -> Copy | None:
        return next((copy for copy in reversed(self._copies) if order_id in copy.order_ids), None) if order_id else None

    def _live_under(self, clordid: str | None, *, prefer_without_id: bool = False) -> Copy | None:
        live = [copy for copy in self._copies if copy.clordid == clordid and copy.open_qty]
        live = [copy for copy in live if prefer_without_id and not copy.order_ids] or live
        return max(reversed(live), key=lambda copy: copy.held_by.sent_at) if live else None

    def _take_back(self, own: Copy | None, report: VenueEvent) -> Copy | None:
        """Applies a bust or a correction, and gives the copy whose fill it was."""
        name = report.ref_exec_id or report.exec_id or ""
        holders = [own] if own and report.order_id else [*([own] if own else []), *self._copies]
        found: Iterator[tuple[Copy, Fill | None]] = ((copy, copy.fills.named(name)) for copy in holders)
        copy, fill = next(((copy, fill) for copy, fill in found if fill), (own, None))
        if own and fill is None and report.kind == Said.BUST and report.cum_qty is None:
            fill = own.fills.only_one_of(report.qty, report.price)
        if copy and fill:
            copy.fills.take_back(fill) if report.kind == Said.BUST else copy.fills.correct(fill, report)
        elif copy and copy.fills.total and report.cum_qty is None:
            copy.doubt = (Reason.FILLS_UNKNOWN, copy.made_by)
        return copy

    def _is_a_step(self, change: Sent, copy: Copy) -> bool:
        """Without offsets, a change is manual if it addresses a copy other than the last, or equals a step."""
        if change.is_repeat or len(self._copies) < 2 or self._latest is None:
            return False
        if copy is not self._copies[-1]:
            return True
        if change.msg_type == "cancel":
            return sum(each.fills.total for each in self._copies) >= (self._latest.qty or ZERO)
        return change.price == self._latest.price and change.qty in self._advised

    def _note_advice(self) -> None:
        """The market moves on between a plan and its step, so each quantity that was once advised counts."""
        if len(self._copies) > 1 and self._latest and self._latest.is_paired_by_content:
            last, asked = (
                self._copies[-1],
                (self._latest.qty or ZERO) + self.left_out.get(self._latest.signal_row, ZERO),
            )
            wanted = asked - sum(copy.fills.total for copy in self._copies)
            qty_is_open = last.made_by.session in self._setting.open_qty_sessions
            if wanted != last.open_qty or last.price != self._latest.price:
                self._advised.add(wanted if qty_is_open else wanted + last.fills.total)


def _has_its_steps_id(change: Sent, copy: Copy) -> bool:
    """A step that goes out through the sender itself may be given an offset like any other message."""
    named = action_ids.within(change.clordid)
    return bool(named) and action_ids.for_message(Action(change.msg_type), copy.made_by) in named


def _apply_what_was_said_of_all(copy: Copy, setting: Setting) -> None:
    """A mass cancel ends a copy. One that may have ended unreported is in doubt."""
    new = copy.made_by
    later = (report for report in setting.mass_cancels if (report.time or 0) >= copy.heard_at)
    mass_cancels = [report for report in later if fits(replace(report, session=None), new)]
    # One from another session may not reach this order, and one for a symbol may be for another of its contracts.
    if any(fits(report, new) and (report.symbol is None or new.instrument is None) for report in mass_cancels):
        copy.end(State.CANCELLED)
    elif not copy.doubt and (
        mass_cancels
        or any((report.time or 0) > copy.heard_at and fits(report, new) for report in setting.disconnects)
        or (copy.tif == "day" and setting.present.is_a_later_day_than(copy.heard_at))
        or copy.tif in _NEVER_REST
    ):
        copy.doubt = (Reason.MAY_HAVE_ENDED, new)
