"""How far is each symbol from the position that the signals meant, and how far could it get?"""

import numpy as np
import pandas as pd

from replay_assets.analysis.sides import signs
from replay_assets.columns.amounts import Amounts, Units, sum_by


def measure_exposure(plan: pd.DataFrame) -> pd.DataFrame:
    """One row per symbol with excess fills or surplus live orders, by symbol."""
    steps = plan[plan["surplus_qty"].notna() & (plan["surplus_qty"] != "0")]
    symbol, symbols = pd.factorize(steps["symbol"], sort=True)
    qty, sign = Amounts.of(steps["surplus_qty"]), signs(steps["order_side"])
    is_filled = (steps["action"] == "unwind").to_numpy()
    has_sides = np.bincount(symbol[sign == 0], minlength=len(symbols)) == 0

    def total(filled: bool, side: int) -> Units:
        rows = (is_filled == filled) & (sign == side)
        return sum_by(qty.units[rows], symbol[rows], len(symbols))

    def quantities(units: Units) -> pd.Series:
        return Amounts(units, qty.places, has_sides).column()

    def money(notionals: pd.Series, symbol_of_row: Units) -> pd.Series:
        return Amounts.of(notionals).totals_by(symbol_of_row, len(symbols)).column()

    bought, sold, bids, offers = total(True, 1), total(True, -1), total(False, 1), total(False, -1)
    notionals = steps["surplus_notional"]
    return pd.DataFrame(
        {
            "symbol": pd.Series(symbols, dtype="str"),
            "excess_filled_buy_qty": quantities(bought),
            "excess_filled_sell_qty": quantities(sold),
            "excess_filled_notional": money(notionals[is_filled], symbol[is_filled]),
            "surplus_live_buy_qty": quantities(bids),
            "surplus_live_sell_qty": quantities(offers),
            "surplus_live_notional": money(notionals[~is_filled], symbol[~is_filled]),
            "worst_case_long_qty": quantities(np.maximum(bought - sold + bids, 0)),
            "worst_case_short_qty": quantities(np.maximum(sold - bought + offers, 0)),
            "worst_case_notional": money(notionals, symbol),
        }
    )
