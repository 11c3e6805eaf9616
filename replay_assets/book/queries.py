"""No guess becomes a step: where an order's state is not known, it gets queries and no other kind of row."""

from collections.abc import Iterator

from replay_assets.book import action_ids
from replay_assets.book.orders import Sent
from replay_assets.book.review import Review, of_copy, of_message
from replay_assets.model.evidence import Basis, Said
from replay_assets.model.findings import Action, Reason, Step, Verdict
from replay_assets.model.sides import sign


def queries(review: Review) -> Iterator[Step]:
    for message in review.order.sent:
        if message.verdict == Verdict.UNKNOWN and not _is_moot(message):
            yield from ask_about(review, message, Reason.NO_VERDICT)
        if message.basis == Basis.POSSIBLE and message.msg_type == "new" and message.copy:
            yield from ask_about(review, message, Reason.POSSIBLE_DUPLICATE)
    for copy in review.order.copies:
        if copy.doubt and (copy.open_qty or copy.doubt[0] == Reason.FILLS_UNKNOWN) and not copy.is_left_alone:
            reason, message = copy.doubt
            yield review.step(
                Action.QUERY, reason, action_ids.for_message(Action.QUERY, message, reason), **of_copy(copy)
            )
    if may_predate_the_log(review) and answer_on_the_time_before_the_log(review) is None:
        new = review.order.wishes[0]
        yield review.step(Action.QUERY, Reason.BEFORE_LOG, _before_log_id(review), qty=new.qty, price=new.limit_px)
    if not is_understood(review):
        if repeats := [message for message in review.order.news if message.is_touched and message.copy]:
            yield from ask_about(review, repeats[-1], Reason.OTHER_TERMS)
        elif lost := [message for message in review.order.sent if _has_lost_its_target(message, review)]:
            yield from ask_about(review, lost[-1], Reason.TARGET_UNKNOWN)


def ask_about(review: Review, message: Sent, reason: Reason) -> Iterator[Step]:
    """The query, unless the journal has its answer."""
    action_id = action_ids.for_message(Action.QUERY, message, reason)
    if review.setting.journal.result(action_id) is None:
        yield review.step(Action.QUERY, reason, action_id, **of_message(message))


def is_understood(review: Review) -> bool:
    """Whether the signals say what the order should be: it has a `new`, offsets of its own and known terms."""
    order = review.order
    if order.new is None or order.has_clash:
        return False
    # Offsets may have started again. Another quantity is the same order only with a stated signal and the same price.
    own = [new for new in order.news if not new.is_manual]
    if len({new.qty for new in own}) > 1 and (
        len({new.price for new in own}) > 1 or not review.setting.signals_are_stated
    ):
        return False
    return all(terms.is_cancel or terms.qty is not None for terms in review.terms) and all(
        sign(message.side) * sign(order.new.side) >= 0 for message in order.news
    )


def may_predate_the_log(review: Review) -> bool:
    """One of its signals was passed over, and its `new` may have gone out before its stream's log begins."""
    order, new = review.order, review.order.new
    if new is None or new.was_sent or order.copies or not any(wish.was_skipped for wish in order.wishes):
        return False
    return new.offset < review.setting.first_logged.get(new.stream, new.offset + 1)


def answer_on_the_time_before_the_log(review: Review) -> str | None:
    return review.setting.journal.result(_before_log_id(review))


def _before_log_id(review: Review) -> str:
    return action_ids.for_order(Action.QUERY, review.order, Reason.BEFORE_LOG)[0]


def _is_moot(change: Sent) -> bool:
    """The venue has described the copy since, so the answer to this change would add nothing."""
    copy = change.copy
    if copy is None:
        return False
    if copy.held_by.sent_at > change.sent_at and change.msg_type == "replace":
        return True
    reports = [report for message in (copy.held_by, change) for _, report in message.events if report.state]
    if copy.ended or (not copy.open_qty and change.msg_type == "cancel"):
        return bool(reports)
    return any(report.kind == Said.STATUS and (report.time or 0) > change.sent_at for report in reports)


def _has_lost_its_target(change: Sent, review: Review) -> bool:
    """A restarted sender named an ID that nobody knows. A change with an order ID is never matched by its terms."""
    is_lost = change.msg_type != "new" and change.target is None and change.order_id is None and not change.is_manual
    inherited = review.setting.inherited
    return (
        is_lost
        and change.verdict == Verdict.REJECTED
        and (change.run_id, change.symbol, sign(change.side)) in inherited
    )
