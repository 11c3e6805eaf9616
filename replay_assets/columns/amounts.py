"""Exact quantities and money.

A table holds an amount as a categorical of plain decimal text ("40.8", never "40.80"), so equal text means
equal value. Arithmetic runs on whole numbers of the smallest unit that occurs.
"""

from dataclasses import dataclass
from decimal import Context, Decimal
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from replay_assets.columns.arrays import TEXT, Ints, Mask, join_text, to_series, to_text
from replay_assets.columns.rows import first_of_group, group_starts

MAX_DIGITS = 18
DECIMAL = pa.decimal128(2 * MAX_DIGITS, MAX_DIGITS)
EXACT = Context(prec=200)

# int64 where no sum over the column can overflow it, else Python integers.
Units: TypeAlias = npt.NDArray[Any]


def plain(number: Decimal | int) -> str:
    """No exponent, separator or trailing zero."""
    return f"{Decimal(number).normalize(EXACT):f}" if number else "0"


def plain_decimals(decimals: pa.Array) -> pa.Array:
    """`plain` for a decimal128 column."""
    return _place_point(decimals.view(pa.decimal128(38, 0)).cast(TEXT), decimals.type.scale)


def _place_point(whole_numbers: pa.Array, places: int) -> pa.Array:
    if not places:
        return whole_numbers
    digits = pc.ascii_lpad(pc.ascii_ltrim(whole_numbers, "-"), places + 1, "0")
    unsigned = pc.ascii_rtrim(pc.ascii_rtrim(pc.binary_replace_slice(digits, -places, -places, "."), "0"), ".")
    negative = pc.starts_with(whole_numbers, "-")
    return pc.if_else(negative, join_text("-", unsigned), unsigned) if negative.true_count else unsigned


def _distinct(column: pd.Series) -> tuple[Ints, pa.Array]:
    """Codes into the texts. A few rows of a large table do not pay for all of its categories."""
    coded = column.astype("category").cat
    if len(column) < len(coded.categories):
        coded = coded.remove_unused_categories().cat
    return coded.codes.to_numpy(), to_text(pd.Series(coded.categories, dtype="str"))


def places_in(*columns: pd.Series) -> int:
    """The most decimal places that any of the columns uses."""
    texts = pa.chunked_array([_distinct(column)[1] for column in columns], TEXT)
    point = pc.find_substring(texts, ".")
    fractions = pc.subtract(pc.binary_length(texts), point).filter(pc.greater_equal(point, 0))
    return int(pc.max(fractions).as_py() or 1) - 1


def _largest(units: Units) -> int:
    return max(int(units.max(initial=0)), -int(units.min(initial=0)))


def _unit_type(largest: int, rows: int) -> type:
    # The spare bits allow adding a few such columns together.
    return np.int64 if largest * (rows + 1) < 2**60 else object


@dataclass(frozen=True)
class Amounts:
    """A column of `units / 10**places`. A value that is not `known` has 0 units."""

    units: Units
    places: int
    known: Mask

    @classmethod
    def of(cls, column: pd.Series, places: int | None = None) -> "Amounts":
        places = places_in(column) if places is None else places
        codes, texts = _distinct(column)
        distinct = [int(Decimal(text).scaleb(places, EXACT)) for text in texts.to_pylist()]
        unit_type = _unit_type(max(map(abs, distinct), default=0), len(column))
        return cls(np.array([*distinct, 0], unit_type)[codes], places, codes >= 0)

    @classmethod
    def from_units(cls, units: Units, places: int) -> "Amounts":
        return cls(units, places, np.ones(len(units), bool))

    def __mul__(self, other: "Amounts") -> "Amounts":
        unit_type = _unit_type(max(_largest(self.units), 1) * max(_largest(other.units), 1), len(self.units))
        product: Units = self.units.astype(unit_type) * other.units.astype(unit_type)
        return Amounts(product, self.places + other.places, self.known & other.known)

    def sum_known(self) -> Decimal:
        return Decimal(int(self.units.sum())).scaleb(-self.places, EXACT)

    def total(self) -> Decimal | None:
        """Unknown if any value is: a partial sum would pass for the whole."""
        return self.sum_known() if self.known.all() else None

    def totals_by(self, groups: Ints, count: int) -> "Amounts":
        known = np.bincount(groups[~self.known], minlength=count) == 0
        return Amounts(np.where(known, sum_by(self.units, groups, count), 0), self.places, known)

    def column(self) -> pd.Series:
        codes, distinct = pd.factorize(self.units)
        whole_numbers = pa.array(map(str, distinct), TEXT) if distinct.dtype == object else pa.array(distinct)
        texts = _place_point(whole_numbers.cast(TEXT), self.places)
        return to_series(pa.DictionaryArray.from_arrays(pa.array(codes, mask=~self.known), texts))


def sum_by(units: Units, groups: Ints, count: int) -> Units:
    totals = np.zeros(count, units.dtype)
    np.add.at(totals, groups, units)
    return totals


def running_totals(units: Units, groups: Ints) -> Units:
    """For each row, the sum over its group's rows up to it."""
    order = np.argsort(groups, kind="stable")
    running = np.cumsum(units[order])
    totals = np.empty_like(running)
    totals[order] = running - (running - units[order])[first_of_group(group_starts(groups[order]))]
    return totals


def notional(qty: pd.Series, price: pd.Series) -> Amounts:
    return Amounts.of(qty) * Amounts.of(price)
