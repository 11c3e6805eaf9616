"""Why is each step needed? Its order's signals, messages and venue events, in the order of time."""

import numpy as np
import pandas as pd

from replay_assets.analysis.facts import Facts
from replay_assets.columns.arrays import Ints, to_series, to_text
from replay_assets.columns.rows import flag_rows, follow, holds_at
from replay_assets.model.findings import Links

MAX_STEPS = 20_000
# An order with more rows than twice this keeps so many at each end.
ROWS_AT_EACH_END = 100

_NO_TIME = np.iinfo(np.int64).min
_SOURCE = ("file", "line")
_SIGNAL = ("offset", "side", "qty", *_SOURCE)
_MESSAGE = ("offset", "run_id", "account", "clordid", "orig_clordid", "order_id", "side", "qty", "price", *_SOURCE)
_EVENT = (
    *("clordid", "orig_clordid", "order_id", "exec_id", "qty", "price"),
    *("state", "cum_qty", "leaves_qty", "reason", *_SOURCE),
)


def trace_steps(
    signals: pd.DataFrame, messages: pd.DataFrame, venue_events: pd.DataFrame, links: Links, facts: Facts
) -> pd.DataFrame:
    """By family and time. `who` and `what` say which kind of row it is, and `of` how many its family has in all."""
    families = facts.steps["family"].head(MAX_STEPS).to_numpy(np.int64)
    families = np.unique(families[families >= 0])
    of_signal, of_message = links.signals["family"].to_numpy(), links.messages["family"].to_numpy()
    is_chosen = flag_rows(families, len(signals) + len(messages))
    is_shown = holds_at(is_chosen, of_message)
    answered = links.events["message"].to_numpy()
    told, sent = np.flatnonzero(holds_at(is_chosen, of_signal)), np.flatnonzero(is_shown)
    said = np.flatnonzero(holds_at(is_shown, answered))

    sent_at = messages["sent_at"].to_numpy().view(np.int64)
    said_at = venue_events["time"].to_numpy().view(np.int64)[said]
    first_sent = pd.Series(sent_at[sent]).groupby(links.messages["signal"].to_numpy()[sent]).min()
    # A row without a time goes where it belongs: a signal before its first message, a verdict after its message.
    told_at = first_sent.reindex(told, fill_value=_NO_TIME).groupby(of_signal[told]).cummax().to_numpy()
    never_sent = ~np.isin(told, first_sent.index)
    signal = "reconstructed" if "signals" in facts.provenance.reconstructed else "signal"
    parts = [
        _texts(signals, told, _SIGNAL, price="limit_px", what="intent").assign(
            who=signal, family=of_signal[told], time=_NO_TIME, place=told_at + never_sent
        ),
        _texts(messages, sent, _MESSAGE, what="msg_type").assign(
            who="sent", family=of_message[sent], time=sent_at[sent], place=sent_at[sent]
        ),
        _texts(venue_events, said, _EVENT, what="kind").assign(
            who="venue",
            family=follow(of_message, answered[said]),
            time=said_at,
            place=np.where(said_at == _NO_TIME, sent_at[answered[said]], said_at),
        ),
    ]
    rows = pd.concat(parts, ignore_index=True)
    rows = rows.iloc[np.lexsort((rows["place"], rows["family"]))].drop(columns="place")
    by_family = rows.groupby("family")["family"]
    is_kept = np.minimum(by_family.cumcount(), by_family.cumcount(ascending=False)) < ROWS_AT_EACH_END
    rows = rows.assign(of=by_family.transform("size"), time=rows["time"].to_numpy().view("datetime64[ns]"))
    return rows[is_kept].reset_index(drop=True)


def _texts(table: pd.DataFrame, rows: Ints, names: tuple[str, ...], **renamed: str) -> pd.DataFrame:
    columns = {name: name for name in names} | renamed
    return pd.DataFrame({name: to_series(to_text(table[source].iloc[rows])) for name, source in columns.items()})
