"""The venue's reports as rows of `venue_events`. Which order each one means is for the book to say."""

from decimal import Decimal

import numpy as np
import pandas as pd

from replay_assets.columns.amounts import EXACT, plain
from replay_assets.columns.arrays import is_one_of, labels
from replay_assets.columns.text_index import is_among
from replay_assets.evidence.fix.columns import quantities, readable, relabelled
from replay_assets.evidence.fix.instruments import price_currency
from replay_assets.evidence.fix.orders import SIDES
from replay_assets.evidence.fix.reports import ONE_SECURITY
from replay_assets.evidence.fix.tags import MASS_REPORTS
from replay_assets.model.evidence import VENUE_EVENTS, Said, State

# OrdStatus (39). A pending status hides the order's state, and so gives none.
_STATES = {
    **dict.fromkeys("0579D", State.LIVE),
    "1": State.PARTIALLY_FILLED,
    "2": State.FILLED,
    **dict.fromkeys("3B", State.DONE_FOR_DAY),
    "4": State.CANCELLED,
    "8": State.REJECTED,
    "C": State.EXPIRED,
}
_AS_THEY_ARE = ["file", "line", "kind", "session", "message_no", "exec_id", "ref_exec_id", "reason"]


def as_venue_events(reports: pd.DataFrame, disconnects: pd.DataFrame, orders: pd.DataFrame) -> pd.DataFrame:
    kind = reports["kind"]
    is_trade = is_one_of(kind, (Said.FILL, Said.BUST, Said.CORRECTION))
    is_mass = is_one_of(kind, (Said.MASS_CANCELLED, Said.DISCONNECTED))
    is_listed = is_one_of(reports["type"], MASS_REPORTS) & ~is_mass
    # What these say of an order is about another one that has the ID, or about none.
    names_no_order = is_one_of(kind, (Said.BOUNCED, Said.NOT_FOUND))
    is_blind = names_no_order | ((kind == Said.CHANGE_REJECTED) & (reports["order_status"] == "8"))
    is_our_account = reports["account"].isin(orders["account"].dropna().unique())
    has_no_symbol = _has_the_venues_own_symbol(reports, orders) | is_listed
    events = reports[_AS_THEY_ARE].assign(
        source=labels(reports["session"].isna().astype(np.int8).to_numpy(), ["fix", "drop_copy"]).array,
        time=reports["time"].to_numpy().view("datetime64[ns]"),
        clordid=reports["clordid"].mask(is_mass).mask(is_listed, reports["orig_clordid"]),
        orig_clordid=reports["orig_clordid"].mask(is_listed),
        order_id=reports["order_id"].mask(names_no_order),
        account=reports["account"].where((is_our_account | is_mass) & ~is_listed),
        symbol=reports["symbol"].mask(np.where(is_mass, reports["scope"] != ONE_SECURITY, has_no_symbol)),
        side=relabelled(reports["side"], SIDES).mask(is_listed),
        qty=quantities(reports["qty"]).where(is_trade),
        price=readable(reports["price"]).where(is_trade),
        fee=_fees(reports),
        state=_states(reports).mask(is_blind).mask(is_listed, State.CANCELLED.value),
        cum_qty=quantities(reports["cum_qty"]).mask(is_blind),
        leaves_qty=quantities(reports["leaves_qty"]).mask(is_blind),
        # Venues write 0 for a price or a size that the order does not have.
        order_qty=quantities(reports["order_qty"], "0").mask(is_blind),
        order_price=readable(reports["order_price"], "0").mask(is_blind),
        avg_price=readable(reports["avg_price"], "0").mask(is_blind),
    )
    if disconnects.empty:
        return VENUE_EVENTS.conform(events)
    drops = disconnects.assign(source="fix", kind=Said.DISCONNECTED.value)
    both = VENUE_EVENTS.concat(map(VENUE_EVENTS.conform, (events, drops)))
    labelled = both.astype(dict.fromkeys(("source", "kind", "session"), "category"))
    return labelled.take(np.argsort(np.concatenate([events.index, drops.index]), kind="stable")).reset_index(drop=True)


def _states(reports: pd.DataFrame) -> pd.Series:
    """An ending needs no OrdStatus to be one."""
    names = [state.value for state in State]
    stated = relabelled(reports["order_status"], _STATES.get).cat.set_categories(names)
    implied = relabelled(reports["exec_type"], _STATES.get).cat.set_categories(names)
    return stated.mask(reports["order_status"].isna() & is_one_of(reports["exec_type"], "34C"), implied)


def _has_the_venues_own_symbol(reports: pd.DataFrame, orders: pd.DataFrame) -> pd.Series:
    """A symbol that no order has would keep a report from its order, as when that was sent by SecurityID."""
    is_ours = reports["symbol"].isin(orders["symbol"].dropna().unique())
    strange = reports.loc[~is_ours & reports["symbol"].notna(), ["symbol", "kind", "session", "clordid"]]
    telling = (strange["kind"] == Said.ACCEPTED) | strange["session"].isna() | (not is_ours.any())
    if len(strange):
        telling &= is_among(strange["clordid"], orders["clordid"])
    return reports["symbol"].isin(strange["symbol"][telling].unique())


def _fees(reports: pd.DataFrame) -> pd.Series:
    """A fill's commission and other fees, where they are amounts in the currency of the price."""
    has_fees = reports["commission"].notna() | reports["other_fees"].notna()
    fills = reports[has_fees & is_one_of(reports["kind"], (Said.FILL, Said.CORRECTION))]
    terms = fills[["commission", "commission_type", "other_fees", "fee_currency", "symbol", "qty"]].assign(
        currency=price_currency(fills),
        commission=readable(fills["commission"]),
        other_fees=readable(fills["other_fees"]),
    )
    cells = terms.astype(object).fillna("").itertuples(index=False)
    return pd.Series([_fee(*each) for each in cells], fills.index, "str").astype("category")


def _fee(commission: str, basis: str, others: str, paid_in: str, symbol: str, qty: str, currency: str) -> str | None:
    units = {"": "1", "3": "1", "1": qty}.get(basis)
    if (paid_in not in ("", currency) and not symbol.endswith(paid_in)) or not (others or (commission and units)):
        return None
    return plain(EXACT.fma(Decimal(commission or 0), Decimal(units or 0), Decimal(others or 0)))
