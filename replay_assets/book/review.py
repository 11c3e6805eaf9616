"""One touched order, played out: what stands at the venue, and what the signals wanted."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from replay_assets.book.by_hand import apply_journal
from replay_assets.book.copies import Copy
from replay_assets.book.history import play
from replay_assets.book.orders import Order, Sent
from replay_assets.book.setting import Setting
from replay_assets.book.wanted import Terms, terms_of, wanted
from replay_assets.model.evidence import Basis
from replay_assets.model.findings import Action, BookEntry, Reason, Step
from replay_assets.model.money import ZERO, Pricing


@dataclass(slots=True, eq=False)
class Review:
    order: Order
    setting: Setting
    terms: list[Terms]
    wanted: Decimal
    pricing: Pricing
    basis: str
    # The columns that all of its rows share.
    place: dict[str, Any]

    @classmethod
    def of(cls, order: Order, setting: Setting) -> "Review":
        left_out = play(order, setting)
        if setting.journal:
            apply_journal(order, setting)
        terms = terms_of(order, left_out, setting) if order.new else []
        filled = sum((copy.fills.total for copy in order.copies), ZERO)
        first = next(iter(order.news or order.sent), None)
        signal = order.new if order.new and not order.has_clash else first or order.wishes[0]
        # The messages say how the venue knows the instrument.
        traded = first if first and first.symbol else signal
        pricing = setting.valuation.pricing(traded.symbol, traded.instrument, first.currency if first else None)
        place = {
            "family": order.family,
            "stream": signal.stream,
            "offset": signal.offset,
            "account": first.account if first else None,
            "symbol": traded.symbol,
            "instrument": traded.instrument,
            "currency": pricing.currency,
            "side": signal.side,
        }
        is_inferred = any(message.basis in (Basis.INFERRED, Basis.POSSIBLE) for message in order.sent)
        still_wanted = wanted(terms, filled) if terms else ZERO
        return cls(order, setting, terms, still_wanted, pricing, "inferred" if is_inferred else "exact", place)

    def step(self, action: Action, reason: Reason, action_id: str, **terms: Any) -> Step:
        step = Step(action=action, reason=reason, action_id=action_id, basis=self.basis, **(self.place | terms))
        if "notional" not in terms:
            step.notional = self.value(step.qty, step.price, step.stop_px)
        if action == Action.QUERY and step.order_qty:
            # It limits the answer's fills, and a replace may have raised it unheard.
            replaces = [sent for sent in self.order.sent if sent.msg_type == "replace"]
            step.order_qty = max([step.order_qty, *(sent.qty or ZERO for sent in replaces)])
        return step

    def value(self, qty: Decimal | None, price: Decimal | None, stop_px: Decimal | None = None) -> Decimal | None:
        """A stop without a limit is valued at its stop price."""
        return self.pricing.value(qty, stop_px if price is None else price)

    def entry(self, copy: Copy) -> BookEntry:
        return BookEntry(
            **self.place,
            session=copy.held_by.session,
            clordid=copy.clordid,
            order_id=copy.order_id,
            first_clordid=copy.made_by.clordid,
            state=copy.state,
            open_qty=copy.open_qty,
            filled_qty=copy.fills.total,
            price=copy.price,
            avg_price=copy.fills.average_price,
        )


def of_copy(copy: Copy) -> dict[str, Any]:
    """A step's columns for acting on a copy."""
    held = copy.held_by
    names = {"clordid": copy.clordid, "order_id": copy.order_id, "session": held.session, "sent_at": held.sent_at}
    return names | {"order_qty": copy.qty, "qty": copy.open_qty, "price": copy.price, "stop_px": copy.stop_px}


def of_message(message: Sent) -> dict[str, Any]:
    """A step's columns for asking about a message."""
    order_id = message.copy.order_id if message.copy else message.order_id
    names = {"clordid": message.clordid, "order_id": order_id, "session": message.session, "sent_at": message.sent_at}
    order_qty = max(message.qty or ZERO, message.copy.qty if message.copy else ZERO) or None
    return names | {"order_qty": order_qty, "qty": message.qty, "price": message.price, "stop_px": message.stop_px}
