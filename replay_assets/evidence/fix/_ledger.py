"""The order messages that go into sent.csv, with what became of each."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from replay_assets.columns.arrays import Ints, Mask, take_or_null
from replay_assets.columns.rows import follow, roots
from replay_assets.evidence.fix._arrays import NONE, either, rows_among
from replay_assets.evidence.fix._decoding import whole_numbers
from replay_assets.evidence.fix._messages import UNREADABLE, Log, MsgType, is_positive
from replay_assets.evidence.fix._options import ImportOptions
from replay_assets.evidence.fix._outcomes import Outcomes
from replay_assets.evidence.fix._timeline import Orders


@dataclass(frozen=True)
class Ledger(Orders):
    """`resend_of` and `changes` are rows of the ledger. `verdict` is a row of the replies."""

    verdict: Ints
    accepted: Mask
    changes: Ints  # the message that a cancel or replace refers to
    orig_offset: Ints  # where that is unknown, the offset that the pattern finds in its OrigClOrdID

    @property
    def rejected(self) -> Mask:
        rejected: Mask = (self.verdict != NONE) & ~self.accepted
        return rejected


def build_ledger(orders: Orders, outcomes: Outcomes, log: Log, options: ImportOptions) -> tuple[Ledger, Mask]:
    """The ledger, and which of the orders are in it: one without symbol, side or quantity cannot be a signal."""
    unreadable = (orders.price == UNREADABLE) | (orders.qty == UNREADABLE)
    for row in np.flatnonzero(unreadable & outcomes.accepted & (orders.type != MsgType.CANCEL))[:1]:
        raise log.error(orders, row, "the order's quantity (38) or price (44) is not a number")

    def inherited(column: Ints) -> Ints:
        return column[roots(np.where((column == NONE) & (orders.type == MsgType.REPLACE), outcomes.target, NONE))]

    orders = replace(
        orders,
        symbol=inherited(orders.symbol),
        side=inherited(orders.side),
        qty=inherited(np.where(is_positive(log.numbers, orders.qty), orders.qty, NONE)),
        price=orders.price.clip(NONE),
        offset=either(orders.offset, _offsets_in(orders.clordid, log, options.offset_pattern)),
    )
    has_terms = (orders.symbol != NONE) & (orders.side != NONE) & (orders.qty != NONE)
    written = (has_terms | (orders.type == MsgType.CANCEL)) & ~outcomes.only_a_resend
    if not written.any():
        raise log.error(orders, 0, "no order has a symbol (55 or 48), a side (54) and a quantity (38)")
    if options.has_offsets and (orders.offset[written] == NONE).all():
        source = f"in tag {options.offset_tag}" if options.offset_tag else "where the pattern looks in its ClOrdID"
        raise log.error(orders, 0, f"neither this order nor any other has a whole number {source}")

    row = rows_among(written)
    columns = vars(replace(orders, resend_of=follow(row, orders.resend_of)))
    ledger = Ledger(
        **columns,
        verdict=outcomes.verdict,
        accepted=outcomes.accepted,
        changes=follow(row, outcomes.target),
        orig_offset=_offsets_in(
            np.where(outcomes.target == NONE, orders.orig_clordid, NONE), log, options.offset_pattern
        ),
    )
    return ledger[written], written


def _offsets_in(ids: Ints, log: Log, pattern: str | None) -> Ints:
    offsets = np.full(len(ids), NONE)
    if pattern is not None:
        compiled = re.compile(pattern)
        group = compiled.groupindex.get("offset", compiled.groups)
        found = map(compiled.search, take_or_null(log.ids, ids[ids != NONE]).to_pylist())
        offsets[ids != NONE] = whole_numbers(pa.array([match and match[group] for match in found], pa.string()))
    return offsets
