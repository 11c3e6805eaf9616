"""What an order traded beyond what was asked for, and what has been traded back."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal

from replay_assets.book import action_ids
from replay_assets.book.copies import Copy
from replay_assets.book.fills import Fill, average
from replay_assets.book.review import Review, of_copy
from replay_assets.book.wanted import excess_range, last_fills
from replay_assets.model.findings import Action, ExcessFill, Reason, Step
from replay_assets.model.money import ZERO, total
from replay_assets.model.recovery import Result
from replay_assets.model.sides import opposite, sign


@dataclass(slots=True)
class Lot:
    """A quantity traded at one price."""

    qty: Decimal
    price: Decimal | None
    fee: Decimal = ZERO

    @classmethod
    def of(cls, copy: Copy, fill: Fill, qty: Decimal) -> "Lot":
        """Part of a fill, with its share of the fill's fee, or else of the order's."""
        fee, over = (fill.fee, fill.qty) if fill.fee else (copy.stated_fee, copy.fills.total)
        return cls(qty, fill.price, average(fee * qty, over) if fee else ZERO)


def split_off(lots: list[Lot], qty: Decimal) -> list[Lot]:
    """Takes up to this quantity from the front of the lots."""
    taken = []
    while lots and qty > 0:
        lot = lots.pop(0)
        if lot.qty > qty:
            share = average(lot.fee * qty, lot.qty)
            lots.insert(0, Lot(lot.qty - qty, lot.price, lot.fee - share))
            lot = Lot(qty, lot.price, share)
        taken.append(lot)
        qty -= lot.qty
    return taken


def quantity(lots: list[Lot]) -> Decimal:
    return sum((lot.qty for lot in lots), ZERO)


@dataclass(slots=True, eq=False)
class Excess:
    review: Review
    # Its action ID, and then those that it has had.
    ids: list[str]
    # Oldest first.
    lots: list[Lot]
    # The earliest time at which there can have been something to unwind.
    since: int
    fills: list[ExcessFill]
    # Its order awaits a query, and so gets no unwind.
    is_in_doubt: bool
    # The queries that stand in for its unwind.
    queries: list[Step] = field(default_factory=list)
    # Unwinds that a log shows, and those that only the journal does.
    logged: list[Lot] = field(default_factory=list)
    journalled: list[Lot] = field(default_factory=list)
    working: list[Step] = field(default_factory=list)
    dismissed: Decimal = ZERO
    # How much the logs had shown when the journal was last written to.
    logged_by_then: Decimal = ZERO
    # Orders under its ID that have another side, instrument or account.
    misdirected: list[Step] = field(default_factory=list)

    @classmethod
    def of(cls, review: Review, is_in_doubt: bool) -> "Excess | None":
        """Also where a bust or a later signal has removed an excess, since it may have been unwound already."""
        order, journal = review.order, review.setting.journal
        busts = [copy.fills.first_busted_at for copy in order.copies if copy.fills.first_busted_at]
        if not (busts or any(copy.fills.total for copy in order.copies)):
            return None
        least, qty = excess_range(review.terms, order.copies)
        if not (least or qty or busts or journal):
            return None
        ids = action_ids.for_order(Action.UNWIND, order)
        queries = []
        if least != qty:
            query_ids = action_ids.for_order(Action.QUERY, order, Reason.FILL_TIME_UNKNOWN)
            if (answer := journal.result(*query_ids)) is None:
                undated = next(copy for copy in order.copies if copy.fills.has_inferred)
                terms = of_copy(undated) | {"qty": qty - least}
                queries.append(review.step(Action.QUERY, Reason.FILL_TIME_UNKNOWN, query_ids[0], **terms))
            qty = qty if answer == Result.DONE else least
        if not (qty or queries or (busts and len(order.copies) > 1) or journal.entries(*ids)):
            return None
        parts = list(last_fills(order.copies, qty))[::-1]
        since = min([*busts, *(fill.since for _, fill, _ in parts)], default=review.setting.present.time())
        fills = [_excess_fill(review, *part) for part in parts]
        return cls(review, ids, [Lot.of(*part) for part in parts], since, fills, is_in_doubt, queries)

    @property
    def side_sign(self) -> int:
        """Of the side that was traded in excess."""
        return sign(self.review.place["side"])

    @property
    def unwound(self) -> Decimal:
        return quantity(self.logged) + quantity(self.journalled)

    @property
    def in_logs(self) -> Decimal:
        return quantity(self.logged) + sum((step.qty or ZERO for step in self.working), ZERO)

    @property
    def balance(self) -> Decimal:
        """What is neither unwound nor being unwound; below 0 if too much is."""
        return quantity(self.lots) - self.in_logs - quantity(self.journalled)

    @property
    def outstanding(self) -> Decimal:
        return max(self.balance - self.dismissed, ZERO)

    def steps(self) -> Iterator[Step]:
        yield from self.queries
        if self.outstanding and not (self.queries or self.is_in_doubt):
            yield self.unwind(self.outstanding, filled_qty=self.in_logs)

    def unwind(self, qty: Decimal, /, **terms: object) -> Step:
        """It is valued at the prices of the last fills."""
        lots = split_off([replace(lot) for lot in reversed(self.lots)], qty)
        value = total(self.review.value(lot.qty, lot.price) for lot in lots)
        columns = {"side": opposite(self.review.place["side"]), "session": self.review.order.copies[-1].held_by.session}
        sizes = {"qty": qty, "notional": value, "surplus_qty": qty, "surplus_notional": value}
        return self.review.step(Action.UNWIND, Reason.OVERFILLED, self.ids[0], **(columns | sizes | terms))

    def realised(self) -> Decimal | None:
        """The gain on what has been unwound, oldest fills first, after the fees on both."""
        traded, back = ([replace(lot) for lot in lots] for lots in (self.lots, self.logged + self.journalled))
        qty = min(quantity(traded), quantity(back))
        traded, back = split_off(traded, qty), split_off(back, qty)
        paid, got = (total(self.review.value(lot.qty, lot.price) for lot in lots) for lots in (traded, back))
        if paid is None or got is None:
            return None
        return self.side_sign * (got - paid) - sum((lot.fee for lot in traded + back), ZERO)


def _excess_fill(review: Review, copy: Copy, fill: Fill, qty: Decimal) -> ExcessFill:
    report = fill.report
    return ExcessFill(
        **review.place,
        session=copy.held_by.session,
        clordid=(report and report.clordid) or copy.clordid,
        order_id=(report and report.order_id) or copy.order_id,
        exec_id=report.exec_id if report else None,
        time=fill.time + review.setting.clock_leads.get(str(report.source), 0) if report else None,
        fill_qty=fill.qty,
        excess_qty=qty,
        price=fill.price,
    )
