"""The shares that are traded, with KRX codes, prices in won and tick sizes."""

from typing import NamedTuple


class Listing(NamedTuple):
    symbol: str
    price: int
    tick: int


LISTINGS = (
    Listing("000270", 118_000, 100),
    Listing("000660", 172_000, 100),
    Listing("003550", 84_000, 100),
    Listing("005380", 243_000, 500),
    Listing("005490", 395_000, 500),
    Listing("005930", 73_000, 100),
    Listing("011200", 17_500, 10),
    Listing("015760", 23_500, 50),
    Listing("030200", 38_000, 50),
    Listing("035420", 187_000, 100),
    Listing("035720", 46_000, 50),
    Listing("055550", 44_500, 50),
)

TICKS = {listing.symbol: listing.tick for listing in LISTINGS}
