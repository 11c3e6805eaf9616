"""Do the figures that two reports reach by different routes agree?"""

from decimal import Decimal
from typing import Any

import pandas as pd

from replay_assets.analysis.checks import Check
from replay_assets.analysis.figures import Figures
from replay_assets.columns.amounts import Amounts, plain


def check_agreement(figures: Figures, duplicates: pd.DataFrame, plan: pd.DataFrame, repeated_messages: int) -> Check:
    found: dict[str, Any] = figures
    news = duplicates.loc[duplicates["msg_type"] == "new", "notional_krw"]
    surplus = plan.loc[plan["surplus_qty"].notna(), "surplus_notional"]
    replayed = found["commit_after_duplicates"] if found["replay_from"] <= found["replay_to"] else None
    equal = {
        "dup.txt's total and its three types": (
            found["dup_accepted"],
            found["dup_new"] + found["dup_cancel"] + found["dup_replace"],
        ),
        "dup.txt's money and dup.csv's": (found["dup_notional_krw"], Amounts.of(news).total()),
        "broken.txt's total and its two reasons": (
            found["broken_total"],
            found["unknown_orig"] + found["orig_rejected"],
        ),
        "exposure.csv's worst case and the plan's": (found["worst_case_notional"], Amounts.of(surplus).total()),
    }
    at_most = {
        "dup.txt's duplicates and the repeated messages": (found["dup_accepted"], repeated_messages),
        "modes.csv's duplicates and replay.txt's orders": (replayed or 0, found["window_orders"]),
    }
    failing = [(name, *pair) for name, pair in equal.items() if pair[0] != pair[1]]
    failing += [(name, *pair) for name, pair in at_most.items() if pair[0] > pair[1]]
    rows = [[plain(cell) if isinstance(cell, int | Decimal) else cell for cell in row] for row in failing]
    return Check.of("figures_agree", pd.DataFrame(rows, columns=["figures", "first", "second"]))
