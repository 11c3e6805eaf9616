"""Decides which sessions are the desk's, and which are drop copies."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from replay_assets.columns.arrays import Ints, Mask, labels
from replay_assets.columns.printable import printable
from replay_assets.columns.text_index import is_among
from replay_assets.evidence.fix.log import Log
from replay_assets.evidence.fix.options import ImportOptions
from replay_assets.evidence.fix.tags import MASS_REPORTS, ORDERS

_MOST_SENDERS = 20
_SIGNAL = ["stream", "offset"]
_GIST = ["type", "symbol", "side"]
_TELLING = [*_SIGNAL, *_GIST, "time", "account", "clordid", "orig_clordid"]


@dataclass(frozen=True)
class Parties:
    """Per row of the log. `session` is named for both directions, and missing on all but the desk's order sessions."""

    session: pd.Series
    outgoing: Mask
    incoming: Mask
    drop_copy: Mask


def find_parties(log: Log, options: ImportOptions) -> Parties:
    rows = log.rows
    names = ["", *rows["sender"].cat.categories.union(rows["target"].cat.categories)]
    sender, target = (
        rows[party].cat.set_categories(names[1:]).cat.codes.to_numpy(np.int64) + 1 for party in ("sender", "target")
    )
    way, way_back = sender * len(names) + target, target * len(names) + sender
    is_order = rows["type"].isin(ORDERS).to_numpy()
    ours = is_order & np.isin(sender, _desk(log, options, names, sender, target, is_order))

    sessions = np.unique(way[ours])
    outgoing = np.isin(way, sessions)
    incoming = np.isin(way_back, sessions) & (~outgoing | (sender == target) & ~is_order)
    codes = np.where(outgoing | incoming, np.searchsorted(sessions, np.where(outgoing, way, way_back)), -1)
    session = labels(codes, [f"{names[each // len(names)]}->{names[each % len(names)]}" for each in sessions])
    # Reports on a session that carries no orders, from a party that sends none.
    drop_copy = rows["type"].isin(("8", "9", *MASS_REPORTS)).to_numpy() & ~np.isin(way_back, way[is_order])
    return Parties(session, outgoing, incoming, drop_copy & ~np.isin(sender, sender[is_order]))


def _desk(log: Log, options: ImportOptions, names: list[str], sender: Ints, target: Ints, is_order: Mask) -> list[int]:
    senders = {names[code]: int(code) for code in np.unique(sender[is_order])}
    listed = ", ".join(list(senders)[:_MOST_SENDERS])
    if options.sender is not None and senders:
        wanted = [options.sender] if options.sender in senders else [*map(str.strip, options.sender.split(","))]
        for name in wanted:
            if name not in senders:
                raise log.refusal(f"{printable(name)} sends no orders; --sender must be one of: {listed}")
        return [senders[name] for name in wanted]
    if len(senders) > 1:
        orders = [
            log.rows[_TELLING][is_order & (sender == code)] for code in list(senders.values())[: _MOST_SENDERS + 1]
        ]
        # A gateway passes on the orders that it gets, so each would count twice.
        has_gateway = np.isin(target[is_order], sender[is_order]).any()
        if has_gateway or len(senders) > _MOST_SENDERS or not all(_one_desk(*pair) for pair in combinations(orders, 2)):
            raise log.refusal(
                f"several parties send orders, and nothing shows them to be one desk ({listed}); choose one with "
                '--sender or "sender" in fix.json, or name all of the desk\'s with commas between them'
            )
    return list(senders.values())


def _one_desk(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Offsets settle it. Without them, one took over from the other, or they share an account or an order."""
    signals = [orders.loc[orders["offset"] >= 0, _SIGNAL + _GIST].drop_duplicates(_SIGNAL) for orders in (one, other)]
    if all(map(len, signals)):
        both = pd.concat(signals)
        both = both[both.duplicated(_SIGNAL, keep=False)]
        return bool(2 * both.duplicated().sum() >= both.duplicated(_SIGNAL).sum())
    if one["time"].max() < other["time"].min() or other["time"].max() < one["time"].min():
        return True
    if is_among(one["account"], other["account"]).any():
        return True
    return _changes_an_order_of(one, other) or _changes_an_order_of(other, one)


def _changes_an_order_of(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    named = one["orig_clordid"].dropna()
    return bool((is_among(named, other["clordid"]) & ~is_among(named, one["clordid"])).any())
