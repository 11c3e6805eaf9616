"""What the journal says of a copy: steps taken by telephone or on a screen, and the answers to queries."""

from replay_assets.book import action_ids
from replay_assets.book.copies import Copy
from replay_assets.book.orders import Order
from replay_assets.book.setting import Setting
from replay_assets.model.evidence import State
from replay_assets.model.findings import Action, Reason
from replay_assets.model.money import ZERO
from replay_assets.model.recovery import Entry, Result

_ABOUT_A_COPY = (Reason.NO_VERDICT, Reason.MAY_HAVE_ENDED, Reason.FILLS_UNKNOWN, Reason.STEP_REFUSED)


def apply_journal(order: Order, setting: Setting) -> None:
    for copy in order.copies:
        messages = [message for message in order.sent if message.copy is copy]
        steps = [action_ids.for_message(action, copy.made_by) for action in (Action.CANCEL, Action.REPLACE)]
        queries = [action_ids.for_message(Action.QUERY, asked, why) for asked in messages for why in _ABOUT_A_COPY]
        for entry in setting.journal.entries(*steps, *queries):
            # The venue's word wins, where it is the later one.
            if not _follows(copy.described_at, entry, setting):
                _answer(copy, entry, setting) if entry.action == Action.QUERY else _carry_out(copy, entry)


def _follows(time: int, entry: Entry, setting: Setting) -> bool:
    """Times without a zone cannot be compared with the journal's."""
    return setting.is_zoned and entry.recorded_at is not None and time > entry.recorded_at


def _carry_out(copy: Copy, entry: Entry) -> None:
    """A step that a log shows too has already ended the copy or changed its ID, and so counts once.

    One that a log shows as refused waits for the answer to that query.
    """
    is_logged = not copy.open_qty or (entry.step_clordid != copy.clordid and entry.action == Action.REPLACE)
    was_refused = copy.doubt is not None and copy.doubt[0] == Reason.STEP_REFUSED
    if entry.result == Result.DISMISSED:
        copy.is_left_alone = True
    elif is_logged or was_refused:
        return
    elif entry.result != Result.DONE:
        copy.doubt = (Reason.STEP_REFUSED, copy.made_by)
    elif entry.action == Action.CANCEL:
        has_filled_since = (entry.qty or ZERO) < copy.open_qty and entry.qty != entry.step_qty
        copy.end(State.CANCELLED)
        if has_filled_since:
            copy.doubt = (Reason.FILLS_UNKNOWN, copy.made_by)
    else:
        copy.qty = (entry.qty or ZERO) + (entry.step_filled_qty or ZERO)
        copy.price = copy.price if entry.price is None else entry.price
        copy.clordid = entry.clordid or copy.clordid


def _answer(copy: Copy, entry: Entry, setting: Setting) -> None:
    if copy.doubt and entry.action_id == action_ids.for_message(Action.QUERY, copy.doubt[1], copy.doubt[0]):
        copy.doubt = None
    if entry.result == Result.DONE:
        later = (fill for fill in copy.fills.standing if fill.report and _follows(fill.time, entry, setting))
        total = None if entry.qty is None else entry.qty + sum(fill.qty for fill in later)
        if total is not None and total > copy.fills.total:
            copy.fills.infer(
                total, entry.price, copy.price, copy.heard_at, max(setting.present.time(), entry.recorded_at or 0)
            )
        elif total is not None and entry.reason == Reason.FILLS_UNKNOWN:
            copy.fills.lower_to(total)
        copy.stated_fee = max(copy.stated_fee, entry.fee or ZERO)
        if entry.ended:
            copy.end(State.CANCELLED)
    elif entry.reason == Reason.NO_VERDICT:
        return
    elif entry.result == Result.DISMISSED:
        copy.is_left_alone = True
    else:
        copy.end(State.EXPIRED)
