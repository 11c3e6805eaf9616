"""`checkpoint.json`, or what `kafka-consumer-groups --describe` prints: how far the sender had committed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pydantic import BaseModel

from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.pinning import EvidenceFile
from replay_assets.evidence.text.fields import Field, Names, stream_name
from replay_assets.evidence.text.settings import Settings, Text, Whole
from replay_assets.model.settings import Checkpoint, Policy

_KAFKA_COLUMNS = ("TOPIC", "PARTITION", "CURRENT-OFFSET")


class _Entry(BaseModel):
    committed_offset: Whole = None
    next_offset: Whole = None
    run_id: Text = None
    stream: Text = None
    topic: Text = None
    partition: Text = None


def read_checkpoint(files: Sequence[EvidenceFile], policy_json: Policy) -> tuple[Checkpoint, ...]:
    if not files:
        return ()
    settings = Settings.read(files[0])
    if _KAFKA_COLUMNS[-1] in settings.source or settings.path.suffix.lower() == ".txt":
        found = list(_from_kafka(settings))
    else:
        found = list(_from_json(settings, policy_json.columns.get("checkpoint.json", {})))
    if not found:
        raise EvidenceError(settings.path, 1, "it gives no committed offset")
    by_stream: dict[str | None, Checkpoint] = {}
    for checkpoint in found:
        first = by_stream.setdefault(checkpoint.stream, checkpoint)
        if replace(checkpoint, line=first.line) != first:
            cause = f"its stream already has another checkpoint, on line {first.line}; keep the sender's, at the crash"
            raise EvidenceError(settings.path, checkpoint.line, cause)
    return tuple(by_stream.values())


def _from_json(settings: Settings, columns: Mapping[str, str | None]) -> Iterator[Checkpoint]:
    document = settings.document()
    is_list = isinstance(document, list)
    for index, written in enumerate(document if is_list else [document]):
        at = [index] if is_list else []
        entry = settings.validate(_Entry, written, at, columns)
        key = "committed_offset" if entry.next_offset is None else "next_offset"
        line = settings.line([*at, columns.get(key) or key])
        committed = entry.committed_offset if entry.next_offset is None else entry.next_offset - 1
        if committed is None:
            names = Names("checkpoint.json", [Field(name) for name in _Entry.model_fields], columns)
            key = "next_offset" if "next_offset" in map(names.ours, written) else key
            raise EvidenceError(settings.path, line, names.lacks(key, list(written)))
        if entry.committed_offset not in (None, committed):
            cause = f"next_offset {entry.next_offset} is not one above committed_offset {entry.committed_offset}"
            raise EvidenceError(settings.path, line, f"{cause}; keep the right one")
        stream = entry.stream or (entry.partition and stream_name(entry.topic, entry.partition))
        yield Checkpoint(committed, stream, entry.run_id, key == "next_offset", settings.path.name, line)


def _from_kafka(settings: Settings) -> Iterator[Checkpoint]:
    """CURRENT-OFFSET is the next offset to read, and a dash where the group has committed nothing."""
    header: list[str] = []
    for line, cells in enumerate(map(str.split, settings.source.splitlines()), 1):
        row = dict(zip(header, cells, strict=False))
        if set(_KAFKA_COLUMNS) <= set(cells):
            header = cells
        elif row.get("PARTITION", "").isdecimal() and (offset := row.get("CURRENT-OFFSET", "")) != "-":
            if not (offset.isdecimal() and len(offset) < 19 and len(cells) > header.index("CURRENT-OFFSET") + 1):
                raise EvidenceError(settings.path, line, "the line has no whole CURRENT-OFFSET, or is cut short")
            stream = stream_name(row["TOPIC"], row["PARTITION"])
            yield Checkpoint(int(offset) - 1, stream, None, True, settings.path.name, line)
    if not header:
        cause = f"expected the output of kafka-consumer-groups --describe, with {', '.join(_KAFKA_COLUMNS)}"
        raise EvidenceError(settings.path, 1, cause)
