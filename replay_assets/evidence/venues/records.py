"""A venue's orders and fills under our names. A profile says where each field is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum, auto
from typing import Any

import pandas as pd

from replay_assets.model.evidence import Reading
from replay_assets.model.table import Kind, Table, column


class Standing(StrEnum):
    """What an order's status word may mean."""

    LIVE = auto()
    DONE_FOR_DAY = auto()
    FILLED = auto()
    CANCELLED = auto()
    EXPIRED = auto()
    REJECTED = auto()
    # It goes on under another order ID.
    REPLACED = auto()
    # The row is no order, but the cancel of the one that it names.
    CANCEL_REQUEST = auto()
    UNKNOWN = auto()


OPEN = (Standing.LIVE, Standing.DONE_FOR_DAY)
ENDED = (Standing.FILLED, Standing.CANCELLED, Standing.EXPIRED, Standing.REJECTED, Standing.REPLACED)


class Entry(StrEnum):
    """What a row of a list of fills may be."""

    FILL = auto()
    BUST = auto()
    # No trade, such as a funding payment or a subtotal.
    IGNORED = auto()
    # A trade that we cannot count. The reports say so.
    UNKNOWN = auto()


@dataclass(slots=True, kw_only=True, eq=False)
class _Record:
    file: str = column(Kind.LABEL, "The export", required=True)
    line: int = column(Kind.INTEGER, "Its number among the file's records", required=True)
    page: int = column(Kind.INTEGER, "The page that it is on, numbered over all files", required=True)
    key: str = column(Kind.TEXT, "Names its order among those of all venues, symbols and days", required=True)

    order_id: str | None = column(Kind.TEXT, "The venue's ID of the order")
    clordid: str | None = column(Kind.TEXT, "The client's ID of the order")
    day: str | None = column(Kind.LABEL, "The trading day, where order IDs start again each day")
    account: str | None = column(Kind.LABEL, "The account")
    symbol: str | None = column(Kind.LABEL, "The symbol")
    side: str | None = column(Kind.LABEL, "buy or sell")
    qty: Decimal | None = column(Kind.AMOUNT, "The order's or the fill's quantity")
    price: Decimal | None = column(Kind.AMOUNT, "The order's limit, or the fill's price")
    fee: Decimal | None = column(Kind.AMOUNT, "What was paid")
    fee_currency: str | None = column(Kind.LABEL, "The currency of the fee, if it may not be the price's")
    currency: str | None = column(Kind.LABEL, "The currency of the price")
    multiplier: Decimal | None = column(Kind.AMOUNT, "Units per contract")
    pricing: str | None = column(Kind.LABEL, "derivative or percent_of_par")


@dataclass(slots=True, kw_only=True, eq=False)
class Order(_Record):
    """One row per order as one page shows it."""

    state: str = column(Kind.LABEL, "A `Standing`", required=True)
    cum_qty: Decimal = column(Kind.AMOUNT, "Filled so far", required=True)
    leaves_qty: Decimal | None = column(Kind.AMOUNT, "Still open")
    avg_price: Decimal | None = column(Kind.AMOUNT, "The average price of its fills")
    value: Decimal | None = column(Kind.AMOUNT, "The sum of quantity times price over its fills")
    reason: str | None = column(Kind.LABEL, "Why it was refused")
    created: int = column(Kind.TIME, "When the venue took it", required=True)
    updated: int | None = column(Kind.TIME, "When it last changed")
    filled_at: int | None = column(Kind.TIME, "When it last filled")
    revision: Decimal | None = column(Kind.AMOUNT, "Rises when it is amended")
    replaces: str | None = column(Kind.TEXT, "The order ID that it replaces or cancels")

    first_clordid: str | None = column(Kind.TEXT, "The client ID that it was placed under")
    parent: str | None = column(Kind.TEXT, "The key of the order that it replaces or cancels")
    starts_unfilled: bool = column(Kind.FLAG, "Whether its `cum_qty` is known to leave out its parent's")
    is_latest: bool = column(Kind.FLAG, "Whether no page shows the order as it was later")


@dataclass(slots=True, kw_only=True, eq=False)
class Fill(_Record):
    """One row per fill or bust."""

    kind: str | None = column(Kind.LABEL, "An `Entry`")
    exec_id: str | None = column(Kind.TEXT, "The venue's ID of the fill")
    time: int | None = column(Kind.TIME, "When it filled")
    booking_id: str | None = column(Kind.TEXT, "Tells a fill from the same fill booked again")
    ref_booking_id: str | None = column(Kind.TEXT, "The booking that a bust takes back")
    trade_id: str | None = column(Kind.TEXT, "The name by which a bust may refer to it")
    ref_trade_id: str | None = column(Kind.TEXT, "The trade that a bust takes back")

    ref_exec_id: str | None = column(Kind.TEXT, "The fill that a bust takes back")


ORDERS = Table(Order)
FILLS = Table(Fill)
TABLES: Mapping[str, Table[Any]] = {"orders": ORDERS, "fills": FILLS}

# The columns that we work out. A profile may give any other.
DERIVED = frozenset(
    {"file", "line", "page", "key", "first_clordid", "parent", "starts_unfilled", "is_latest", "ref_exec_id"}
)
REQUIRED = {
    "orders": ("order_id", "symbol", "state", "cum_qty", "created"),
    "fills": ("exec_id", "order_id", "symbol", "qty", "price"),
}
MEANINGS: Mapping[str, tuple[str, ...]] = {
    "side": ("buy", "sell"),
    "state": tuple(Standing),
    "kind": tuple(Entry),
    "pricing": ("derivative", "percent_of_par"),
}


@dataclass(frozen=True)
class History(Reading):
    """The records and no events yet, since the sender's messages decide what some of them mean."""

    orders: pd.DataFrame = field(default_factory=ORDERS.empty)
    fills: pd.DataFrame = field(default_factory=FILLS.empty)
    # The `page` and `key` of each order on a page that would list every order of its span.
    listed: pd.DataFrame = field(default_factory=ORDERS.empty)
    # The usual names of assets that the venues name in their own way.
    assets: Mapping[str, str] = field(default_factory=dict)
