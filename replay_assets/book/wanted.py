"""What did the signals want of an order, how much did they ask for, and what was traded beyond that?"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate

from replay_assets.book.copies import Copy
from replay_assets.book.fills import Fill
from replay_assets.book.limits import RACE
from replay_assets.book.orders import Order, Sent
from replay_assets.book.setting import Setting
from replay_assets.model.evidence import Basis
from replay_assets.model.money import ZERO


@dataclass(frozen=True, slots=True)
class Terms:
    """What one signal asks of one account."""

    is_cancel: bool
    # None where the evidence does not show this account's share.
    qty: Decimal | None
    price: Decimal | None = None
    stop_px: Decimal | None = None
    first_verdict_at: int | None = None


def terms_of(order: Order, left_out: Mapping[int, Decimal], setting: Setting) -> list[Terms]:
    """In the signals' order. A manual change is none of them: it never changes what is wanted."""
    sends: dict[int, list[Sent]] = {}
    for message in order.sent:
        sends.setdefault(message.signal_row, []).append(message)
    has_share = setting.has_several_accounts and any(message.account for message in order.sent)
    terms = []
    for wish in order.wishes:
        own = sends.get(wish.row, [])
        if (wish.was_sent or wish.was_skipped or wish is order.new) and not any(message.is_by_hand for message in own):
            qty = wish.qty
            if has_share:
                is_whole = order.news and order.new and order.news[0].qty == order.new.qty
                qty = own[0].qty if own else qty if is_whole else None
            qty = None if qty is None else qty + left_out.get(wish.row, ZERO)
            terms.append(Terms(wish.intent == "cancel", qty, wish.limit_px, wish.stop_px, _first_verdict_at(own)))
    if companions := [message for message in order.sent if message.basis == Basis.COMPANION]:
        terms.append(Terms(True, ZERO, first_verdict_at=_first_verdict_at(companions)))
    return terms


def wanted(terms: Sequence[Terms], filled: Decimal) -> Decimal:
    """0 after a cancel signal. Otherwise the latest quantity less the fills of all copies, and at least 0."""
    return ZERO if any(each.is_cancel for each in terms) else max((terms[-1].qty or ZERO) - filled, ZERO)


def asked_for(terms: Sequence[Terms], fills: Sequence[tuple[int, Decimal]]) -> Decimal:
    """The largest, over the new and replace signals, of min(its quantity, what had filled when it was superseded)."""
    times = sorted(time for time, _ in fills)
    totals = [ZERO, *accumulate(qty for _, qty in sorted(fills))]

    def filled_when_superseded(following: Terms | None) -> Decimal:
        if following is None or following.first_verdict_at is None:
            return totals[-1]
        return totals[bisect_right(times, following.first_verdict_at + RACE)]

    asks = zip(terms, [*terms[1:], None], strict=True)
    return max(
        (min(each.qty or ZERO, filled_when_superseded(after)) for each, after in asks if not each.is_cancel),
        default=ZERO,
    )


def excess_range(terms: Sequence[Terms], copies: Sequence[Copy]) -> tuple[Decimal, Decimal]:
    """Fills less asked-for: if each fill came as early as the evidence allows, and if it came as late."""
    fills = [fill for copy in copies for fill in copy.fills.standing]
    filled = sum((fill.qty for fill in fills), ZERO)
    if not filled:
        return ZERO, ZERO
    early, late = [(fill.since, fill.qty) for fill in fills], [(fill.time, fill.qty) for fill in fills]
    least = filled - asked_for(terms, early)
    return least, least if early == late else filled - asked_for(terms, late)


def last_fills(copies: Sequence[Copy], qty: Decimal) -> Iterator[tuple[Copy, Fill, Decimal]]:
    """The fills that make up an excess, newest first, each with its part in it."""
    fills = sorted(((copy, fill) for copy in copies for fill in copy.fills.standing), key=lambda item: item[1].time)
    while qty > 0:
        copy, fill = fills.pop()
        yield copy, fill, min(fill.qty, qty)
        qty -= fill.qty


def _first_verdict_at(messages: Sequence[Sent]) -> int | None:
    return min((message.answered_at for message in messages if message.answered_at is not None), default=None)
