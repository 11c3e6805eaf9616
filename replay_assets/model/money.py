"""What a quantity is worth, and in which currency. Currencies are never added together."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import reduce
from typing import TypeAlias

from replay_assets.columns.amounts import EXACT
from replay_assets.model.evidence import Instrument

# By currency, where None is an unknown one. An amount that cannot be known is None.
Totals: TypeAlias = dict[str | None, Decimal | None]

ZERO = Decimal(0)

_PERCENT = Decimal("0.01")
_CURRENCY_PAIR = re.compile(r"[A-Z]{3,5}/([A-Z]{3,5})")


@dataclass(frozen=True, slots=True)
class Pricing:
    # What quantity times price is multiplied by. None for a derivative whose multiplier is unknown.
    factor: Decimal | None = Decimal(1)
    currency: str | None = None

    def value(self, qty: Decimal | None, price: Decimal | None) -> Decimal | None:
        if qty == 0:
            return ZERO
        if qty is None or price is None or self.factor is None:
            return None
        return EXACT.multiply(EXACT.multiply(qty, price), self.factor)


class Valuation:
    """Each instrument's pricing. `currency` is that of an order for which nothing else gives one."""

    def __init__(self, instruments: Iterable[Instrument] = (), currency: str | None = None) -> None:
        self.currency = currency
        self._statements: dict[str | None, list[Instrument]] = {}
        for statement in instruments:
            self._statements.setdefault(statement.symbol, []).append(statement)
        self._known: dict[tuple[str | None, ...], Pricing] = {}

    def __repr__(self) -> str:
        return f"Valuation({self._statements}, {self.currency!r})"

    def pricing(self, symbol: str | None, instrument: str | None = None, currency: str | None = None) -> Pricing:
        """`currency` is the one that the order's message names."""
        key = (symbol, instrument, currency)
        if key not in self._known:
            statements = [row for row in self._statements.get(symbol, ()) if row.instrument in (None, instrument)]
            pair = _CURRENCY_PAIR.fullmatch(symbol or "")
            currencies = (pair and pair[1], currency, *(row.currency for row in statements), self.currency)
            self._known[key] = Pricing(_factor(statements), next(filter(None, currencies), None))
        return self._known[key]


def _factor(statements: list[Instrument]) -> Decimal | None:
    multiplier = next((row.multiplier for row in statements if row.multiplier), None)
    match next((row.pricing for row in statements if row.pricing), None):
        case "derivative":
            return multiplier
        case "percent_of_par":
            return EXACT.multiply(multiplier or 1, _PERCENT)
        case _:
            return multiplier or Decimal(1)


def total(amounts: Iterable[Decimal | None]) -> Decimal | None:
    """Unknown if any amount is: a partial sum would pass for the whole."""
    listed = list(amounts)
    known = [amount for amount in listed if amount is not None]
    return reduce(EXACT.add, known, ZERO) if len(known) == len(listed) else None


def totals_by_currency(amounts: Iterable[Decimal | None], currencies: Iterable[object]) -> Totals:
    """`currencies` may be a column, whose missing values are NaN."""
    grouped: dict[str | None, list[Decimal | None]] = {}
    for amount, currency in zip(amounts, currencies, strict=True):
        grouped.setdefault(currency if isinstance(currency, str) else None, []).append(amount)
    return {currency: total(grouped[currency]) for currency in sorted(grouped, key=str)}


def single_total(totals: Totals) -> Decimal | None:
    """With several currencies there is none."""
    return total(totals.values()) if len(totals) < 2 else None
