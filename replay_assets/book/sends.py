"""An order that the crash lost: was it sent by hand since, or is it still to be sent?"""

from collections.abc import Iterator

from replay_assets.book import action_ids
from replay_assets.book.manual import ManualOrders, may_be_in
from replay_assets.book.orders import Order, Sent
from replay_assets.book.queries import answer_on_the_time_before_the_log, ask_about, may_predate_the_log
from replay_assets.book.review import Review
from replay_assets.book.setting import Setting
from replay_assets.model.findings import Action, Reason, Step, Verdict
from replay_assets.model.recovery import Entry, Result
from replay_assets.model.sides import sign


def is_lost(order: Order) -> bool:
    """Its `new` was passed over or never arrived, so it may have been sent by hand."""
    verdicts = {message.verdict for message in order.news}
    return bool(
        order.new
        and (order.new.was_passed_over or (Verdict.NEVER_ARRIVED in verdicts and Verdict.REJECTED not in verdicts))
    )


def adopt_manual_sends(order: Order, clordid: str, manual: ManualOrders, setting: Setting) -> None:
    """A manual new belongs to the `send` row with its ClOrdID, or whose action ID is in it."""
    ids = action_ids.for_order(Action.SEND, order)
    names = [
        clordid,
        *ids,
        *(message.clordid for message in order.news),
        *(entry.clordid for entry in setting.journal.entries(*ids) if entry.clordid),
    ]
    confirmed = [other for other in _alike(order, manual) if _answer(other.news[0], setting) == Result.DONE]
    logged = [other for other in dict.fromkeys([*manual.named(names), *confirmed]) if other.family != order.family]
    for other in logged:
        manual.take(other)
        new, wish = other.news[0], order.wishes[0]
        new.is_by_hand = new.is_touched = True
        new.qty = wish.qty if new.qty is None else new.qty
        new.price = wish.limit_px if new.is_unlogged and new.price is None else new.price
        order.sent += other.sent
    if not logged:
        order.sent += [
            _as_sent(entry, clordid) for entry in setting.journal.entries(*ids) if entry.result == Result.DONE
        ]
    order.sent.sort(key=lambda message: message.sent_at)


def sends(review: Review, clordid: str, manual: ManualOrders) -> Iterator[Step]:
    """No copy exists, and some of the order is wanted."""
    order, journal, latest = review.order, review.setting.journal, review.terms[-1]
    action_id = (ids := action_ids.for_order(Action.SEND, order))[0]
    unanswered = any(message.verdict == Verdict.UNKNOWN for message in order.news)
    # The sender may not have reached the cancel yet, and could not then name an order sent by hand.
    is_called_off = any(wish.intent == "cancel" for wish in order.wishes)
    if order.copies or unanswered or is_called_off or not review.wanted or journal.result(*ids) is not None:
        return
    if may_predate_the_log(review) and answer_on_the_time_before_the_log(review) != Result.NOT_FOUND:
        return
    refused = [message for message in order.news if message.verdict == Verdict.REJECTED]
    if refused and _answer(refused[-1], review.setting, Reason.STEP_REFUSED) != Result.DONE:
        yield from ask_about(review, refused[-1], Reason.STEP_REFUSED)
        return
    alike = [other.news[0] for other in _alike(order, manual) if other.news[0].qty in (review.wanted, latest.qty)]
    if asked := [query for message in alike for query in ask_about(review, message, Reason.PERHAPS_SENT)]:
        yield from asked
        return
    reason = Reason.NEVER_SENT if order.new and order.new.was_skipped else Reason.NEVER_ARRIVED
    session = order.news[-1].session if order.news else None
    terms = {"qty": review.wanted, "price": latest.price, "stop_px": latest.stop_px}
    yield review.step(Action.SEND, reason, action_id, clordid=clordid, session=session, **terms)


def _as_sent(entry: Entry, clordid: str) -> Sent:
    clordid, sent_at = entry.clordid or entry.step_clordid or clordid, entry.recorded_at or 0
    return Sent(
        sent_at=sent_at,
        msg_type="new",
        clordid=clordid,
        qty=entry.qty,
        price=entry.price,
        is_unlogged=True,
        is_touched=True,
    )


def _alike(order: Order, manual: ManualOrders) -> list[Order]:
    """Later orders that may be this one, sent by hand under another ID."""
    first = order.news[0] if order.news else None
    terms = first or order.wishes[0]
    return [
        other
        for other in manual.trading(terms.symbol, sign(terms.side))
        if other.news[0].verdict != Verdict.REJECTED
        and other.news[0].sent_at > (first.sent_at if first else manual.crashed_at)
        and (first is None or may_be_in(other.news[0], first.account, first.instrument))
    ]


def _answer(message: Sent, setting: Setting, reason: Reason = Reason.PERHAPS_SENT) -> str | None:
    return setting.journal.result(action_ids.for_message(Action.QUERY, message, reason)) if setting.journal else None
