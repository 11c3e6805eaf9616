"""Messages that went out and made no order of their own, because the venue took them for an earlier one."""

import numpy as np
import pandas as pd

from replay_assets.book.limits import TRADING_DAY
from replay_assets.columns.arrays import Ints, pick, to_text
from replay_assets.columns.rows import flag_rows, holds_at
from replay_assets.columns.text_index import TextIndex
from replay_assets.model.evidence import Said
from replay_assets.model.findings import Verdict

_TERMS = ["account", "symbol", "instrument", "side", "qty"]


def with_same_orders(verdicts: pd.Series, messages: pd.DataFrame, events: pd.DataFrame, about: Ints) -> pd.Series:
    """Two acceptances with one order ID are one copy. An order ID is scoped by instrument, venue and day."""
    if events["order_id"].isna().all():
        return verdicts
    is_new = ((messages["msg_type"] == "new") & (verdicts == Verdict.ACCEPTED)).to_numpy()
    rows = np.flatnonzero((events["kind"] == Said.ACCEPTED) & holds_at(is_new, about))
    firsts = TextIndex(to_text(pick(events["order_id"], rows))).codes
    is_anothers = (firsts >= 0) & (about[rows] != about[rows[firsts]])
    rows = rows[holds_at(flag_rows(firsts[is_anothers], len(rows)), firsts)]
    news = messages[[*_TERMS, "session", "sent_at"]].take(about[rows])
    # A FIX session is named SENDER->VENUE.
    venue = news["session"].astype("str").str.extract("->(.*)", expand=False)
    news = news.assign(order_id=pick(events["order_id"], rows).array, venue=venue)
    news = news[~news.index.duplicated()].sort_index()
    since_last = news.groupby(["order_id", "venue", *_TERMS], dropna=False, observed=True)["sent_at"].diff()
    verdicts.iloc[news.index[since_last < pd.Timedelta(TRADING_DAY)]] = Verdict.SAME_ORDER
    return verdicts


def with_resends(verdicts: pd.Series, messages: pd.DataFrame, id_codes: Ints) -> pd.Series:
    """A message flagged as a possible resend is the first one again, unless the venue accepted both as orders."""
    if not messages["poss_resend"].any():
        return verdicts
    rows = np.flatnonzero(np.isin(id_codes, id_codes[messages["poss_resend"]]))
    alike = messages[["msg_type", *_TERMS]].take(rows).assign(id=id_codes[rows], row=rows)
    originals = alike.groupby(["id", "msg_type", *_TERMS], dropna=False, observed=True)["row"].transform("first")
    for resend, original in zip(rows.tolist(), originals.tolist(), strict=True):
        if resend != original and messages["poss_resend"].iloc[resend]:
            if verdicts.iloc[resend] != Verdict.ACCEPTED:
                verdicts.iloc[resend] = Verdict.RESEND
            elif verdicts.iloc[original] != Verdict.ACCEPTED:
                verdicts.iloc[original] = Verdict.RESEND
    return verdicts
