"""How a figure and a time are written, wherever they appear."""

from decimal import Decimal

import pandas as pd

from replay_assets.analysis.figures import Figure
from replay_assets.columns.amounts import plain
from replay_assets.columns.printable import printable


def figure_text(figure: Figure) -> str:
    if figure is None:
        return ""
    return printable(figure) if isinstance(figure, str) else plain(figure)


def json_figure(figure: Figure) -> int | str | None:
    """Amounts become text, since JSON readers turn numbers into floats."""
    return plain(figure) if isinstance(figure, Decimal) else figure


def grouped(number: Decimal | int | str) -> str:
    """With thousands separators, for people."""
    return f"{Decimal(plain(Decimal(number))):,f}"


def time_text(nanoseconds: int, zone: str | None) -> str:
    """ISO 8601 with a space, to the millisecond or as far as the time goes."""
    time = pd.Timestamp(nanoseconds, tz=zone)
    return time.isoformat(" ", "milliseconds" if nanoseconds % 10**6 == 0 else "auto")


def change_text(name: str, before: Figure, after: Figure) -> str:
    return f"{name} {figure_text(before) or 'unknown'} → {figure_text(after) or 'unknown'}"
