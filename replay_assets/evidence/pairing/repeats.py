"""Messages under one offset: which repeat each other, which are other orders, and which are manual."""

import numpy as np
import pandas as pd

from replay_assets.columns.arrays import Ints
from replay_assets.columns.rows import group_starts, sharing_a_key
from replay_assets.evidence.pairing.keys import (
    codes,
    first_alike,
    has,
    kinds,
    numbered,
    offsets,
    optional,
    previous_alike,
    signal_keys,
)


def without_borrowed_offsets(messages: pd.DataFrame, signals: pd.DataFrame) -> pd.DataFrame:
    """A cancel or replace that carries the offset of a `new` signal is manual."""
    keys, stated = signal_keys(messages, signals)
    is_new = (messages["msg_type"] == "new").to_numpy()
    news = stated.compress(signals["intent"] == "new") if len(signals) else keys.compress(is_new)
    changes = np.flatnonzero(~is_new & (keys >= 0))
    borrowed = changes[np.isin(keys[changes], news)]
    if not len(borrowed):
        return messages
    known = has(messages, "offset").copy()
    known[borrowed] = False
    return messages.assign(offset=optional(offsets(messages), known), signal_id=messages["signal_id"].where(known))


def with_parts(messages: pd.DataFrame, shared: Ints) -> pd.DataFrame:
    """Under a taken offset, another type, instrument or side is another order.

    So is another quantity within one run and account. A restart may work out the quantity anew, though, and one
    signal may go to several accounts, each with its own.
    """
    shared = _of_offsets_that_vary(messages, shared)
    few = messages.take(shared)
    signal = numbered(codes(few["stream"]), offsets(few))
    kind, qty = numbered(signal, kinds(few)), codes(few["qty"])
    order = numbered(kind, codes(few["account"]))
    varies = qty != qty[first_alike(numbered(order, codes(few["run_id"])))]
    parts = _ranks(signal, numbered(kind, _ranks(order, np.where(np.isin(order, order[varies]), qty, -1))))
    if not parts.any():
        return messages
    part = np.zeros(len(messages), np.int64)
    part[shared] = parts
    return messages.assign(part=optional(part, part > 0))


def rows_sharing_an_offset(messages: pd.DataFrame) -> Ints:
    return sharing_a_key(signal_keys(messages)[0])


def find_repeats(messages: pd.DataFrame, shared: Ints) -> tuple[Ints, Ints]:
    """The rows that repeat an earlier message, ascending, and the row of each one's previous copy."""
    few = messages[["stream", "offset", "part", "account"]].take(shared)
    previous = previous_alike(numbered(codes(few["stream"]), offsets(few), offsets(few, "part"), codes(few["account"])))
    return shared[previous >= 0], shared[previous[previous >= 0]]


def _of_offsets_that_vary(messages: pd.DataFrame, shared: Ints) -> Ints:
    keys = signal_keys(messages[["stream", "offset"]].take(shared))[0]
    order = np.argsort(keys, kind="stable")
    terms = (codes(messages[name])[shared[order]] for name in ("msg_type", "symbol", "instrument", "side", "qty"))
    varying = keys[order][group_starts(*terms) & ~group_starts(keys[order])]
    return shared[np.isin(keys, varying)]


def _ranks(groups: Ints, values: Ints) -> Ints:
    """Within each group, number the distinct values from 0 in the order in which they first appear."""
    firsts = first_alike(numbered(groups, values))
    is_first = pd.Series(firsts == np.arange(len(firsts)))
    ranks: Ints = is_first.groupby(groups).cumsum().to_numpy()[firsts] - 1
    return ranks
