"""What each row of a table of signals or messages is worth."""

import pandas as pd

from replay_assets.columns.arrays import compacted, to_arrow, to_series
from replay_assets.model.money import Valuation
from replay_assets.model.table import decimals, texts


def with_notional(orders: pd.DataFrame, limit_column: str, valuation: Valuation) -> pd.DataFrame:
    """Adds `notional` and `currency`. A stop without a limit is valued at its stop price."""
    names = ["symbol", "instrument", "currency", "qty", limit_column, "stop_px"]
    # A few rows of a large table should not pay for all of its categories.
    given = {name: to_series(compacted(to_arrow(orders[name]).dictionary_encode())) for name in names if name in orders}
    terms = pd.DataFrame(given).reindex(columns=names)
    codes = pd.DataFrame({name: terms[name].astype("category").cat.codes for name in terms})
    kinds = codes.groupby(list(codes), sort=False).ngroup().to_numpy()
    distinct = terms[~codes.duplicated()]
    pricings = list(map(valuation.pricing, *(texts(distinct[name]) for name in ("symbol", "instrument", "currency"))))
    amounts = zip(pricings, *(decimals(distinct[name]) for name in ("qty", limit_column, "stop_px")), strict=True)
    notionals = [pricing.value(qty, stop if limit is None else limit) for pricing, qty, limit, stop in amounts]
    currencies = pd.Series([pricing.currency for pricing in pricings], dtype="str").astype("category")
    return orders.assign(notional=pd.Series(notionals, dtype=object).array[kinds], currency=currencies.array[kinds])
