"""`signals`: those that the evidence states, or else those that the messages imply."""

import numpy as np
import pandas as pd

from replay_assets.columns.arrays import Ints, is_one_of, labels, pick
from replay_assets.columns.rows import group_starts, roots, rows_of
from replay_assets.evidence.pairing.keys import has, offsets, optional, signal_keys
from replay_assets.evidence.tables.messages import has_own_offsets
from replay_assets.evidence.tables.places import error_at, place_of
from replay_assets.evidence.tables.references import referenced_offsets
from replay_assets.evidence.tables.streams import without_streams
from replay_assets.model.evidence import MESSAGES, RULE_FIELD, SIGNALS, Reading
from replay_assets.model.settings import Policy

_FROM_MESSAGES = {name: name for name in SIGNALS.columns if name in MESSAGES.columns} | {
    "intent": "msg_type",
    "limit_px": "price",
}
_FOR_THE_RULE = _FROM_MESSAGES | {name: name for name in ("account", "session", "run_id", "tif", "currency", "price")}


def gather_signals(
    signals_jsonl: Reading, messages: pd.DataFrame, venue_events: pd.DataFrame, policy_json: Policy
) -> pd.DataFrame:
    if not are_signals_stated(signals_jsonl, messages):
        return _reconstructed(messages, venue_events, policy_json)
    signals = signals_jsonl.signals
    signals = _one_per_offset(signals if has(messages, "stream").any() else without_streams(signals))
    _refuse_cycles(signals)
    return signals


def are_signals_stated(signals_jsonl: Reading, messages: pd.DataFrame) -> bool:
    return bool(len(signals_jsonl.signals)) and has_own_offsets(messages)


def rule_fields_not_in_messages(policy: Policy) -> list[str]:
    return [name for name, column in _rule_columns(policy).items() if column is None]


def _rule_columns(policy: Policy) -> dict[str, str | None]:
    """The column of `messages` for each of the ID rule's fields that `signals` lacks; it may go by the firm's name."""
    ours = {theirs: name for name, theirs in policy.columns.get("signals.jsonl", {}).items()}
    names = (name for name in policy.id_rule.fields if name not in SIGNALS.columns)
    return {name: _FOR_THE_RULE.get(ours.get(name, name)) for name in names}


def _one_per_offset(signals: pd.DataFrame) -> pd.DataFrame:
    keys = signal_keys(signals)[0]
    if (keys[1:] > keys[:-1]).all():
        return signals
    order = np.argsort(keys, kind="stable")
    is_first = group_starts(keys[order])
    again = np.flatnonzero(~is_first)
    later, earlier = (signals.take(order[rows]).reset_index(drop=True) for rows in (again, again - 1))
    differs = ((later != earlier).fillna(True) & (later.notna() | earlier.notna())).drop(columns=["file", "line"])
    for row in np.flatnonzero(differs.any(axis=1))[:1]:
        same_file = earlier["file"].iloc[row] == later["file"].iloc[row]
        other = f"on line {earlier['line'].iloc[row]}" if same_file else f"in {place_of(earlier, row)}"
        raise error_at(later, row, f"offset {later['offset'].iloc[row]} already has a different signal, {other}")
    return signals.take(order[is_first]).reset_index(drop=True)


def _refuse_cycles(signals: pd.DataFrame) -> None:
    refers = is_one_of(signals["intent"], ["cancel", "replace"]) & has(signals, "ref_offset")
    # A cycle needs a reference that does not point back.
    if not ((signals["ref_offset"] >= signals["offset"]) & refers).any():
        return
    keys, wanted = signal_keys(signals, signals.assign(offset=signals["ref_offset"]))
    for row in np.flatnonzero(roots(np.where(refers, rows_of(wanted, keys), -1)) < 0)[:1]:
        cause = f"ref_offset leads from offset {signals['offset'].iloc[row]} into a cycle and never reaches a new order"
        raise error_at(signals, row, cause)


def _reconstructed(messages: pd.DataFrame, venue_events: pd.DataFrame, policy: Policy) -> pd.DataFrame:
    """A signal has the terms of its last message, and refers to what the first of its messages that tells does."""
    keys = np.where(has(messages, "part"), -1, signal_keys(messages)[0])
    rows = _by_key(keys)
    is_first = group_starts(keys[rows])
    lasts = rows[np.roll(is_first, -1)]
    signal_of = np.cumsum(is_first) - 1
    referenced, tells = referenced_offsets(messages, venue_events)
    telling = np.flatnonzero(tells[rows])
    telling = telling[group_starts(signal_of[telling])]
    ref_offset, is_known = np.zeros(len(lasts), np.int64), np.zeros(len(lasts), bool)
    ref_offset[signal_of[telling]], is_known[signal_of[telling]] = referenced[rows[telling]], True

    filled = {ours: theirs for ours, theirs in _FROM_MESSAGES.items() if has(messages, theirs).any()}
    columns = {ours: pick(messages[theirs], lasts) for ours, theirs in filled.items()}
    columns |= {"offset": pd.Series(offsets(messages)[lasts]), "ref_offset": optional(ref_offset, is_known)}
    for name, column in _rule_columns(policy).items():
        texts = pick(messages[column], lasts).astype("str") if column else labels(np.full(len(lasts), -1), [])
        columns[RULE_FIELD + name] = texts.astype("category")
    return SIGNALS.conform(columns)


def _by_key(keys: Ints) -> Ints:
    rows = np.flatnonzero(keys >= 0)
    return rows[np.argsort(keys[rows], kind="stable")]
