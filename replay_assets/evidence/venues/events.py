"""What a venue's orders and fills say, as venue events."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from replay_assets.columns.amounts import EXACT
from replay_assets.columns.arrays import labels, pick, take_rows, to_mask, to_series, to_text
from replay_assets.columns.text_index import TextIndex, is_among
from replay_assets.evidence.venues.chains import chain_events
from replay_assets.evidence.venues.records import ORDERS, Entry, Standing
from replay_assets.model.evidence import VENUE_EVENTS, Said, State
from replay_assets.model.money import ZERO
from replay_assets.model.table import decimals

_SUBJECT = ["file", "line", "account", "clordid", "order_id", "symbol", "side"]


def events_of(orders: pd.DataFrame, fills: pd.DataFrame) -> pd.DataFrame:
    """In time order. A state without a time comes last."""
    in_chain = (orders["parent"].notna() | (orders["state"] == Standing.REPLACED)).to_numpy()
    if in_chain.any():
        in_chain = is_among(orders["key"], orders["key"][in_chain]) | is_among(orders["key"], orders["parent"].dropna())
    members = orders[in_chain & orders["is_latest"]]
    chained = list(chain_events(ORDERS.rows(members), _sums(fills[is_among(fills["key"], members["key"])])))
    single = orders[~in_chain] if in_chain.any() else orders
    # At one time, a verdict comes before a fill, and a fill before the state that includes it.
    parts = [_verdicts(single), _fills(fills, orders), VENUE_EVENTS.frame(chained), *_states(single)]
    events = VENUE_EVENTS.concat(parts)
    rows = np.argsort(events["time"].to_numpy(), kind="stable")
    filled = take_rows(events[[name for name in events if events[name].notna().any()]], rows).reset_index(drop=True)
    return VENUE_EVENTS.conform(filled.assign(source=_all(len(rows), "venue")))


def _verdicts(orders: pd.DataFrame) -> pd.DataFrame:
    """They carry no terms, since an order may have been amended since."""
    orders = _where(orders, orders["is_latest"] & ~orders["state"].isin([Standing.UNKNOWN, Standing.CANCEL_REQUEST]))
    is_rejected = (orders["state"] == Standing.REJECTED).to_numpy()
    return _said(
        orders,
        kind=labels(is_rejected.view(np.int8), [Said.ACCEPTED, Said.REJECTED]),
        time=orders["created"],
        clordid=orders["first_clordid"],
        reason=orders["reason"].where(is_rejected),
    )


def _states(orders: pd.DataFrame) -> Iterator[pd.DataFrame]:
    orders = _where(orders, ~orders["state"].isin([Standing.REJECTED, Standing.CANCEL_REQUEST]))
    orders = _where(orders, orders["is_latest"] | (orders["state"] != Standing.UNKNOWN))
    totals = ["cum_qty", "avg_price", "fee"]
    is_filled = orders["state"] == Standing.FILLED
    time = orders["updated"].fillna(orders["filled_at"].where(is_filled))

    # The fills of an order that was cancelled later must not pass for fills at the time of the cancel.
    traded = _where(orders, orders["filled_at"].notna() & (orders["cum_qty"] != "0") & (orders["filled_at"] != time))
    kind = _all(len(traded), Said.UPDATE)
    yield _said(traded, kind=kind, time=traded["filled_at"], **{name: traded[name] for name in totals})

    state = orders["state"].cat.set_categories(pd.Index(list(State), dtype="str"))
    is_renamed = to_mask(pc.not_equal(to_text(orders["clordid"]), to_text(orders["first_clordid"])))
    yield _said(
        orders,
        kind=labels(state.isna().to_numpy().view(np.int8), [Said.UPDATE, Said.PENDING]),
        time=time,
        orig_clordid=orders["first_clordid"].where(is_renamed),
        state=state.mask((state == State.LIVE) & (orders["cum_qty"] != "0"), State.PARTIALLY_FILLED),
        order_qty=orders["qty"],
        order_price=orders["price"],
        **{name: orders[name] for name in (*totals, "leaves_qty")},
    )


def _fills(fills: pd.DataFrame, orders: pd.DataFrame) -> pd.DataFrame:
    clordid = to_text(fills["clordid"])
    if clordid.null_count and len(orders):
        own = TextIndex(to_text(orders["key"])).find(to_text(fills["key"]))
        clordid = pc.coalesce(clordid, to_text(pick(orders["first_clordid"], own)))
    columns = ("kind", "time", "exec_id", "ref_exec_id", "qty", "price", "fee")
    return _said(fills, clordid=to_series(clordid), **{name: fills[name] for name in columns})


def _sums(fills: pd.DataFrame) -> dict[str, Decimal]:
    sums: dict[str, Decimal] = {}
    for key, kind, qty in zip(fills["key"], fills["kind"], decimals(fills["qty"]), strict=True):
        sums[key] = (EXACT.add if kind == Entry.FILL else EXACT.subtract)(sums.get(key, ZERO), qty or ZERO)
    return sums


def _said(records: pd.DataFrame, **columns: Any) -> pd.DataFrame:
    return VENUE_EVENTS.conform({name: records[name] for name in _SUBJECT} | columns)


def _where(records: pd.DataFrame, kept: pd.Series) -> pd.DataFrame:
    return (records if kept.all() else records[kept]).reset_index(drop=True)


def _all(count: int, label: str) -> pd.Series:
    return labels(np.zeros(count, np.int8), [label])
