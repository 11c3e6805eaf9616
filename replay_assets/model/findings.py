"""The tables that the order book gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum, auto

import pandas as pd

from replay_assets.model.table import Kind, Table, column


class Verdict(StrEnum):
    UNKNOWN = auto()
    ACCEPTED = auto()
    REJECTED = auto()
    # The venue says that it never got the message.
    NEVER_ARRIVED = auto()
    # The venue answered with the order that an earlier message had made.
    SAME_ORDER = auto()
    # Flagged as a possible resend, and not taken as a second order: it is the earlier message again.
    RESEND = auto()
    # Sent moments before the end of a log that is still growing.
    IN_FLIGHT = auto()


class Action(StrEnum):
    QUERY = auto()
    CANCEL = auto()
    REPLACE = auto()
    UNWIND = auto()
    SEND = auto()


class Reason(StrEnum):
    # For a query, with what `done` as its answer means
    NO_VERDICT = auto()  # the venue accepted the message
    MAY_HAVE_ENDED = auto()  # the copy is live
    FILLS_UNKNOWN = auto()  # the copy is live, and has filled the quantity given
    STEP_REFUSED = auto()  # the copy is live, or the order may be sent again
    POSSIBLE_DUPLICATE = auto()  # it is a repeat
    OTHER_TERMS = auto()  # checked: messages under one offset differ, or have no signal
    TARGET_UNKNOWN = auto()  # checked: a refused change does not say which order it meant
    NOT_IN_LOG = auto()  # checked: the venue took an order at the crash that the log lacks
    BEFORE_LOG = auto()  # checked: the venue got the order before the log begins
    FILL_TIME_UNKNOWN = auto()  # it filled after the strategy's change, so it is excess
    PERHAPS_UNWOUND = auto()  # this order was the unwind
    PERHAPS_SENT = auto()  # this order was the missed one
    # For a cancel
    DUPLICATE_COPY = auto()
    CANCEL_NOT_APPLIED = auto()
    ALREADY_FILLED = auto()
    # For a replace
    TERMS_NOT_APPLIED = auto()
    OTHER_COPY_FILLED = auto()
    # For an unwind
    OVERFILLED = auto()
    # For a send
    NEVER_SENT = auto()
    NEVER_ARRIVED = auto()


class Status(StrEnum):
    OPEN = auto()
    IN_DOUBT = auto()
    CLOSED = auto()


@dataclass(slots=True, kw_only=True, eq=False)
class _Position:
    account: str | None = column(Kind.LABEL, "The account")
    symbol: str | None = column(Kind.LABEL, "As written in the evidence")
    instrument: str | None = column(Kind.LABEL, "What else names the contract, as the evidence writes it")
    currency: str | None = column(Kind.LABEL, "The currency of the row's money; empty if unknown")


@dataclass(slots=True, kw_only=True, eq=False)
class _OfOrder(_Position):
    family: int = column(Kind.INTEGER, "Shared by the signals, messages and events of an order", required=True)
    stream: str | None = column(Kind.LABEL, "The stream of the order's new signal")
    offset: int | None = column(Kind.INTEGER, "The offset of the order's new signal")
    session: str | None = column(Kind.LABEL, "The session that the order was sent on")
    clordid: str | None = column(Kind.TEXT, "The ID to act on; empty for an unwind")
    order_id: str | None = column(Kind.TEXT, "The venue's ID of the order")
    side: str | None = column(Kind.LABEL, "The order's side; the opposite one for an unwind")


@dataclass(slots=True, kw_only=True, eq=False)
class Step(_OfOrder):
    """One row per step of the plan, by action, stream and offset."""

    action: str = column(Kind.LABEL, "query, cancel, replace, unwind or send", required=True)
    action_id: str = column(Kind.TEXT, "The same on every re-run, and valid as a ClOrdID", required=True)
    reason: str = column(Kind.LABEL, "Why the step is needed", required=True)
    basis: str = column(Kind.LABEL, "exact, or inferred where copies were paired by content", required=True)
    qty: Decimal | None = column(Kind.DECIMAL, "An open quantity")
    price: Decimal | None = column(Kind.DECIMAL, "Empty for an unwind or a market order")
    stop_px: Decimal | None = column(Kind.DECIMAL, "The stop price")
    notional: Decimal | None = column(Kind.DECIMAL, "What the quantity is worth; for an unwind, as it was traded")
    order_qty: Decimal | None = column(Kind.DECIMAL, "The order's quantity; for a replace, the OrderQty to send")
    filled_qty: Decimal | None = column(Kind.DECIMAL, "What a replace's copy has filled, or the logs show of an unwind")
    surplus_qty: Decimal | None = column(Kind.DECIMAL, "What the step takes off the books")
    surplus_notional: Decimal | None = column(Kind.DECIMAL, "What that is worth")
    shares_id: bool = column(Kind.FLAG, "Whether two live copies have this ClOrdID")
    sent_at: int | None = column(Kind.TIME, "When the message that has this ClOrdID went out")


@dataclass(slots=True, kw_only=True, eq=False)
class BookEntry(_OfOrder):
    """One row per copy of a touched order, by stream, offset and time of sending."""

    first_clordid: str = column(Kind.TEXT, "The ClOrdID of the message that made the copy", required=True)
    state: str = column(Kind.LABEL, "live, filled, cancelled, expired, rejected or unknown", required=True)
    open_qty: Decimal = column(Kind.DECIMAL, "Still working", required=True)
    filled_qty: Decimal = column(Kind.DECIMAL, "Its fills that stand", required=True)
    price: Decimal | None = column(Kind.DECIMAL, "Its limit")
    avg_price: Decimal | None = column(Kind.DECIMAL, "The average price of its fills")


@dataclass(slots=True, kw_only=True, eq=False)
class ExcessFill(_OfOrder):
    """One row per fill that went beyond what was asked for, in whole or in part."""

    exec_id: str | None = column(Kind.TEXT, "Empty for a fill that only a cumulative quantity shows")
    time: int | None = column(Kind.TIME, "By the venue's clock; empty like the exec ID")
    fill_qty: Decimal = column(Kind.DECIMAL, "The whole fill", required=True)
    excess_qty: Decimal = column(Kind.DECIMAL, "The part of it that is excess", required=True)
    price: Decimal | None = column(Kind.DECIMAL, "The fill's price")


@dataclass(slots=True, kw_only=True, eq=False)
class Outcome(_Position):
    """One row per account, instrument and currency that traded in excess."""

    excess_qty: Decimal = column(Kind.DECIMAL, "Traded in excess, bought and sold together", required=True)
    excess_notional: Decimal | None = column(Kind.DECIMAL, "What that was worth")
    unwound_qty: Decimal = column(Kind.DECIMAL, "Traded back", required=True)
    open_qty: Decimal = column(Kind.DECIMAL, "Excess that has not been traded back", required=True)
    fees: Decimal = column(Kind.DECIMAL, "The fees that the evidence gives, on both", required=True)
    realised: Decimal | None = column(Kind.DECIMAL, "The gain on what was unwound, after fees; a loss is negative")


PLAN = Table(Step)
BOOK = Table(BookEntry)
EXCESS_FILLS = Table(ExcessFill)
OUTCOME = Table(Outcome)


@dataclass(frozen=True)
class Links:
    """How the three tables hang together. A row number of -1 is none."""

    # One row per message: `verdict`; `target`, the message that it changes; `signal`, its signal's row; `chain`,
    # which is unknown_orig, orig_rejected or empty; `id_code`, equal for equal ClOrdIDs; its `family`;
    # `first_send`, the first message of a signal that went out more than once to its account; and `too_late`, for
    # a cancel without a verdict whose order had filled.
    messages: pd.DataFrame
    # One row per venue event: the `message` that it is about.
    events: pd.DataFrame
    # One row per signal: `ref`, the row that it refers to, and its `family`.
    signals: pd.DataFrame
    # The nanoseconds by which a source's clock is ahead of the sender's, where it is off.
    clock_leads: Mapping[str, int]


@dataclass(frozen=True)
class Book:
    status: Status
    copies: pd.DataFrame  # BOOK
    plan: pd.DataFrame  # PLAN
    excess_fills: pd.DataFrame  # EXCESS_FILLS
    outcome: pd.DataFrame  # OUTCOME
    # As PLAN: unwinds that were sent and have not filled yet, and the quantity by which too much was unwound.
    working: pd.DataFrame
    overdone: pd.DataFrame
    # Order signals that a crash skipped, and messages that may yet be answered.
    skipped_signals: int = 0
    in_flight: int = 0
