"""A folder's own files through their readers, without the analysis."""

from pathlib import Path

import pytest

from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.files.acks import read_acks
from replay_assets.evidence.files.checkpoint import read_checkpoint
from replay_assets.evidence.files.executions import read_executions
from replay_assets.evidence.files.incident import read_incident
from replay_assets.evidence.files.instruments import read_instruments
from replay_assets.evidence.files.policy import read_policy
from replay_assets.evidence.files.sent import read_sent
from replay_assets.evidence.files.signals import read_signals
from replay_assets.evidence.layout import sort_logs
from replay_assets.evidence.pinning import EvidenceFile

READERS = {
    "signals.jsonl": (read_signals, "signals"),
    "sent.csv": (read_sent, "messages"),
    "acks.jsonl": (read_acks, "venue_events"),
    "executions.jsonl": (read_executions, "venue_events"),
    "instruments.csv": (read_instruments, "instruments"),
    "checkpoint.json": (read_checkpoint, None),
    "incident.json": (read_incident, None),
}


def read(folder, source, store=None):
    def pinned(name):
        paths = sort_logs(folder.iterdir()).get(name, [folder / name])
        return [EvidenceFile.pin(path).stored_on(store) for path in paths if path.exists()]

    policy = read_policy(pinned("policy.json"))
    return policy if source == "policy.json" else READERS[source][0](pinned(source), policy)


def table(folder, source, store=None):
    return getattr(read(folder, source, store), READERS[source][1])


def rows(frame, *columns):
    """The rows as tuples, with None for a missing value; without `columns`, all but the file and line."""
    chosen = frame[list(columns)] if columns else frame.drop(columns=["file", "line"])
    return [tuple(row) for row in chosen.astype(object).where(chosen.notna(), None).to_numpy()]


def refusal(folder, source):
    with pytest.raises(EvidenceError) as raised:
        read(folder, source)
    return Path(raised.value.file).name, raised.value.line, str(raised.value)
