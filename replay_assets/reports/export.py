"""The tables that FIX logs fill, written as the evidence files of an ordinary incident."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from replay_assets.columns.arrays import is_one_of, take_rows
from replay_assets.columns.text_index import is_among
from replay_assets.evidence.fix.columns import relabelled
from replay_assets.model.crash import Cause, Crash
from replay_assets.model.evidence import INSTRUMENTS, MESSAGES, Said
from replay_assets.model.money import Valuation
from replay_assets.model.settings import Policy
from replay_assets.model.table import Column, Kind, Table
from replay_assets.reports.export_summary import ImportSummary, summarise, utc_text
from replay_assets.reports.text_files import Chunk, csv_report, json_lines

# Marks the rows whose further columns are the model's own.
_FORMAT = {"export_format": 1}
# The plainer words of `status` and `kind`. `said` has the exact one.
_STATUSES: dict[str, str] = {
    **dict.fromkeys((Said.ACCEPTED, Said.REPLACED, Said.CANCELLED), "accepted"),
    **dict.fromkeys((Said.REJECTED, Said.BOUNCED, Said.CHANGE_REJECTED), "rejected"),
}
_KINDS: dict[str, str] = {Said.CANCELLED: "closed"}
# These columns come first, and are written even where they are empty.
_SIGNALS = ("offset", "intent", "symbol", "side", "qty", "limit_px", "ref_offset")
_SENT = ("run_id", "sent_at", "offset", "msg_type", "clordid", "orig_clordid", "symbol", "side", "qty", "price")
_ACKS = ("ts", "run_id", "clordid", "status", "reason")
_EXECUTIONS = ("exec_id", "ts", "clordid", "kind", "qty", "price", "ref_exec_id")
_PLACE = {"file": "source_file", "line": "source_line"}
_NUMBERS = ("qty", "price", "limit_px")
NEEDS = ("crash", "provenance", "signals", "valuation", "links")
FILES = (
    *("provenance.json", "instruments.csv", "executions.jsonl", "signals.jsonl", "acks.jsonl"),
    *("checkpoint.json", "incident.json", "policy.json", "sent.csv"),
)


def export(found: Mapping[str, Any]) -> tuple[dict[str, Iterable[Chunk]], ImportSummary]:
    """The files, from the results of the steps in `NEEDS` and of those before them."""
    log, messages, crash, provenance = (found[name] for name in ("fix_logs", "messages", "crash", "provenance"))
    currency = _only_currency(messages, found["valuation"])
    acks, executions = _split(found["venue_events"], messages)
    contents = {
        "provenance.json": _document(provenance.model_dump(mode="json")),
        "instruments.csv": _csv(INSTRUMENTS, log.instruments.drop(columns=list(_PLACE)), ("symbol", "multiplier")),
        "executions.jsonl": _json_lines(executions, _EXECUTIONS),
        "signals.jsonl": _json_lines(found["signals"].drop(columns=list(_PLACE)).assign(**_FORMAT), _SIGNALS),
        "acks.jsonl": _json_lines(acks, _ACKS),
        "checkpoint.json": _document(_checkpoints(crash)),
        "incident.json": _document(_incident(crash)),
        "policy.json": _document(_policy(found["policy.json"], currency)),
        "sent.csv": _csv(MESSAGES, messages[list(MESSAGES.columns)].assign(**_FORMAT), (*_SENT, *_PLACE)),
    }
    if crash.cause not in (Cause.CRASH, Cause.NONE) and log.notes.crashed_at is None:
        # These two would make a crash of a retry, a rebalance or a second sender.
        del contents["checkpoint.json"], contents["incident.json"]
    return contents, summarise(log, messages, found["links"], executions["said"], crash, provenance, currency)


def _only_currency(messages: pd.DataFrame, valuation: Valuation) -> str | None:
    orders = messages.loc[messages["msg_type"] == "new", ["symbol", "instrument", "currency"]].drop_duplicates()
    named = orders.astype(object).where(orders.notna(), None).itertuples(index=False)
    currencies = {valuation.pricing(*order).currency for order in named}
    return currencies.pop() if len(currencies) == 1 else None


def _split(events: pd.DataFrame, messages: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Verdicts, and all else. `event_no` keeps their order across the two files."""
    said = events["kind"]
    events = events.drop(columns=[*_PLACE, "kind"]).rename(columns={"time": "ts"})
    events = events.assign(said=said, event_no=np.arange(1, len(events) + 1), **_FORMAT)
    cancels = messages["clordid"][messages["msg_type"] == "cancel"]
    is_verdict, cancelled = is_one_of(said, _STATUSES), np.flatnonzero(said == Said.CANCELLED)
    is_verdict[cancelled] = is_among(events["clordid"].take(cancelled), cancels)
    acks = take_rows(events.assign(status=relabelled(said, _STATUSES.get)), np.flatnonzero(is_verdict))
    return acks, take_rows(events.assign(kind=relabelled(said, _KINDS)), np.flatnonzero(~is_verdict))


def _filled(frame: pd.DataFrame, first: Sequence[str]) -> list[str]:
    return [*first, *(str(name) for name, cells in frame.items() if name not in first and cells.notna().any())]


def _csv(table: Table[Any], frame: pd.DataFrame, first: Sequence[str]) -> Iterable[Chunk]:
    kinds = {name: column.kind for name, column in table.columns.items()}
    columns = [Column(_PLACE.get(name, name), kinds.get(name, Kind.INTEGER), "") for name in _filled(frame, first)]
    return csv_report(frame.rename(columns=_PLACE), columns, {}).chunks


def _json_lines(frame: pd.DataFrame, first: Sequence[str]) -> Iterable[Chunk]:
    yield from json_lines(frame[_filled(frame, first)], numbers=_NUMBERS)


def _document(content: object) -> list[bytes]:
    return [(json.dumps(content, ensure_ascii=False, indent=2) + "\n").encode()]


def _checkpoints(crash: Crash) -> object:
    stated = [{"run_id": crash.crashed_run, "committed_offset": each.committed_offset} for each in crash.streams]
    if [each.stream for each in crash.streams] == [None]:
        return stated[0]
    return [checkpoint | {"stream": each.stream} for checkpoint, each in zip(stated, crash.streams, strict=True)]


def _incident(crash: Crash) -> dict[str, str]:
    times = {"crashed_at": crash.crashed_at, "resumed_at": crash.resumed_at}
    return {key: utc_text(time) for key, time in times.items() if time is not None}


def _policy(policy: Policy, currency: str | None) -> dict[str, object]:
    return {
        "clordid": {key: getattr(policy.id_rule, key) for key in ("fields", "sep", "hash", "hex_len", "prefix")},
        "dedup_safety_multiple": int(policy.dedup_safety_multiple),
        "dedup_round_sec": int(policy.dedup_round_sec),
        "currency": currency,
    }
