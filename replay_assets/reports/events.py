"""`events.jsonl`: one event per finding, under an ID that is the same on every re-run."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from replay_assets.analysis import figures
from replay_assets.analysis.duplicates import Duplicates
from replay_assets.columns.arrays import join_text, to_arrow, to_series
from replay_assets.columns.digests import hex_digests
from replay_assets.columns.parallel import slices
from replay_assets.model.crash import Crash
from replay_assets.model.findings import Book, Status
from replay_assets.model.money import Valuation
from replay_assets.reports import schemas
from replay_assets.reports.formats import json_figure
from replay_assets.reports.text_files import Chunk, Report, json_lines

PAYLOAD_VERSION = 1
ID_DIGITS = 32

ANALYZED = "replay.incident.analyzed"
CLOSED = "replay.incident.closed"
DUPLICATED = "replay.order.duplicated"
BROKEN = "replay.chain.broken"
REQUIRED = "replay.action.required"
WITHDRAWN = "replay.action.withdrawn"

STEP_FIELDS = [column.name for column in schemas.ACTIONS]

_SEPARATOR = "\x1f"
# What a message ID is made from. The records of published events rest on these, so they never change.
_IDENTITY = {
    ANALYZED: (
        *("committed_offset", "last_sent_offset", "resumed_run", "dup_accepted", "dup_notional_krw", "broken_total"),
        *("recommended_window_sec", "actions_query", "actions_cancel", "actions_replace", "actions_unwind"),
        "actions_send",
    ),
    DUPLICATED: ("offset", "clordid_b"),
    BROKEN: ("offset", "run_id", "clordid", "reason"),
    REQUIRED: ("offset", "action", "clordid", "qty", "price"),
    CLOSED: ("status",),
}


def events_jsonl(
    messages: pd.DataFrame,
    valuation: Valuation,
    crash: Crash,
    book: Book,
    duplicates: Duplicates,
    broken_chains: pd.DataFrame,
    published_id: str | None,
) -> Report:
    currencies = list(duplicates.notional) or [valuation.currency]
    headline = (
        figures.crash_figures(crash)
        | figures.duplicate_figures(duplicates)
        | figures.broken_figures(broken_chains)
        | figures.window_figures(duplicates)
        | figures.plan_figures(book)
        | {"currency": currencies[0] if len(currencies) == 1 else None, "status": book.status.value}
    )
    analyzed = pd.DataFrame({name: [json_figure(figure)] for name, figure in headline.items()})
    dup_fields = [*(column.name for column in schemas.DUP), "basis", "stream", "account", "currency"]
    findings = {
        ANALYZED: analyzed,
        DUPLICATED: duplicates.accepted[dup_fields],
        BROKEN: broken_chains[[*(column.name for column in schemas.BROKEN), "stream"]],
        REQUIRED: book.plan[STEP_FIELDS],
        CLOSED: analyzed.loc[analyzed["status"] == Status.CLOSED, ["status"]],
    }
    incident_id = published_id or _incident_id(messages, crash)
    count = sum(map(len, findings.values()))
    chunks = (chunk for routing_key, table in findings.items() for chunk in _lines(incident_id, routing_key, table))
    return Report(chunks, {"events": count}, count)


def _incident_id(messages: pd.DataFrame, crash: Crash) -> str:
    """From the crashed run's first message, which neither late verdicts nor a renamed folder change."""
    row = int((messages["run_id"] == crash.crashed_run).to_numpy().argmax())
    names = ("run_id", "sent_at", "offset", "clordid", "symbol", "side", "qty", "price")
    first = [to_arrow(messages[name].take([row])) for name in names]
    first[1] = first[1].cast(pa.int64())
    return str(hex_digests(join_text(*first, separator=_SEPARATOR), "sha256", 16)[0].as_py())


def _lines(incident_id: str, routing_key: str, findings: pd.DataFrame) -> Iterator[Chunk]:
    identities = findings[list(_IDENTITY[routing_key])]
    identity = [*(to_arrow(column) for _, column in identities.items()), pa.array(_occurrences(identities))]
    for rows in slices(len(findings)) if len(findings) else ():
        keys = join_text(incident_id, routing_key, *(part[rows] for part in identity), separator=_SEPARATOR)
        envelopes = pd.DataFrame({"message_id": to_series(hex_digests(keys, "sha256", ID_DIGITS))})
        common = pd.DataFrame({"version": PAYLOAD_VERSION, "incident_id": incident_id}, envelopes.index)
        payloads = pd.concat([common, findings.iloc[rows].reset_index(drop=True)], axis=1)
        yield from json_lines(envelopes.assign(routing_key=routing_key), {"payload": payloads})


def _occurrences(identities: pd.DataFrame) -> np.ndarray:
    """Tells apart findings that read the same, such as two live copies under one ID."""
    occurrences = np.zeros(len(identities), np.int64)
    crowded = identities.iloc[:, 0].duplicated(keep=False).to_numpy()
    occurrences[crowded] = identities[crowded].groupby(list(identities), dropna=False, sort=False).cumcount()
    return occurrences
