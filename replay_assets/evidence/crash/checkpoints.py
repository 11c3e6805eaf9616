"""Where each stream stood: its checkpoint, stated or implied by the restart, and the last offset sent."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from replay_assets.columns.arrays import Ints
from replay_assets.evidence.crash.restart import Restart
from replay_assets.evidence.crash.runs import Runs
from replay_assets.evidence.errors import EvidenceError
from replay_assets.evidence.tables.streams import stream_names, streams_meant
from replay_assets.model.crash import Cause, StreamCrash
from replay_assets.model.settings import Checkpoint

_ByStream = dict[str | None, int]


def stream_crashes(runs: Runs, restart: Restart, checkpoints: Sequence[Checkpoint]) -> tuple[StreamCrash, ...]:
    names = stream_names(runs.messages)
    stated = _by_stream(checkpoints, names)
    own = runs.rows_of(restart.crashed)
    last_sent, resumed = _per_stream(runs, own, "max"), _resumed_offsets(runs, restart)
    highest = last_sent if len(last_sent) == len(names) else _per_stream(runs, np.flatnonzero(runs.run >= 0), "max")

    def stream_crash(name: str | None) -> StreamCrash:
        implied = resumed[name] - 1 if name in resumed else last_sent.get(name, highest[name])
        found = StreamCrash(name, implied, last_sent.get(name, implied), resumed.get(name), is_stated=False)
        if (checkpoint := stated.get(name)) is None:
            return found
        committed = checkpoint.committed_offset
        given = StreamCrash(name, committed, last_sent.get(name, committed), resumed.get(name))
        if not (suspicion := _saved_later(runs, restart, checkpoint, given)):
            return replace(given, is_next_offset=checkpoint.is_next_offset)
        # Kafka describes a group as it is now, and without a crash a checkpoint simply moves on.
        if restart.cause != Cause.CRASH or not checkpoint.file.endswith(".json"):
            return replace(found, is_next_offset=checkpoint.is_next_offset)
        raise _later_checkpoint_error(runs, restart, checkpoint, found, suspicion)

    return tuple(map(stream_crash, names))


def silent_streams(signals: pd.DataFrame, messages: pd.DataFrame, checkpoints: Sequence[Checkpoint]) -> _ByStream:
    stated = {checkpoint.stream: checkpoint.committed_offset for checkpoint in checkpoints if checkpoint.stream}
    silent = set(stream_names(signals)).difference(stream_names(messages)) if stated else ()
    return {name: stated[meant[0]] for name in silent if len(meant := streams_meant(name, stated)) == 1 and meant[0]}


def _by_stream(checkpoints: Sequence[Checkpoint], names: list[str | None]) -> dict[str | None, Checkpoint]:
    """Those of streams without a message are left aside, since a consumer group may have other topics."""
    stated = {checkpoint.stream: checkpoint for checkpoint in checkpoints}
    found: dict[str | None, Checkpoint] = {}
    for name in names:
        meant = streams_meant(name, stated)
        if len(meant) > 1 or (meant and stated[meant[0]] in found.values()):
            raise _other_streams_error(checkpoints, names)
        if meant:
            found[name] = stated[meant[0]]
    if checkpoints and not found:
        raise _other_streams_error(checkpoints, names)
    return found


def _other_streams_error(checkpoints: Sequence[Checkpoint], names: list[str | None]) -> EvidenceError:
    own, theirs = (
        ", ".join(name or "one without a name" for name in streams[:8])
        for streams in ([checkpoint.stream for checkpoint in checkpoints], names)
    )
    cause = f"its streams ({own}) are not those of the messages ({theirs}); name the partitions alike in both"
    return EvidenceError(checkpoints[0].file, checkpoints[0].line, cause)


def _resumed_offsets(runs: Runs, restart: Restart) -> _ByStream:
    """A run that was already live resumes only the streams in which it repeats the other."""
    if restart.resumed is None or restart.resumed_row is None:
        return {}
    rows = runs.rows_of(restart.resumed)
    before, rows = rows[rows < restart.resumed_row], rows[rows >= restart.resumed_row]
    kept = np.setdiff1d(runs.stream[before], runs.stream[restart.resumed_row])
    return _per_stream(runs, rows[~np.isin(runs.stream[rows], kept)] if len(kept) else rows, "first")


def _per_stream(runs: Runs, rows: Ints, how: str) -> _ByStream:
    names, offsets = runs.messages["stream"].cat.categories, pd.Series(runs.offset[rows], copy=False)
    if not len(names):
        return {None: int(offsets.max() if how == "max" else offsets.iloc[0])}
    found = offsets.groupby(runs.stream[rows]).agg(how)
    return {names[code] if code >= 0 else None: int(offset) for code, offset in zip(found.index, found, strict=True)}


def _saved_later(runs: Runs, restart: Restart, checkpoint: Checkpoint, stream: StreamCrash) -> str | None:
    """The restarted sender overwrites the checkpoint, which would hide the replay."""
    if stream.resumed_offset is None:
        return None
    if runs.named(checkpoint.run_id) in runs.after(restart.crashed):
        return f"this checkpoint was saved by {checkpoint.run_id}, which started after the crash"
    is_past = stream.committed_offset > stream.last_sent_offset or not checkpoint.file.endswith(".json")
    if checkpoint.run_id is None and stream.resumed_offset <= stream.committed_offset and is_past:
        return f"the checkpoint is past all that {runs.name(restart.crashed)} sent, so a later run may have saved it"
    return None


def _later_checkpoint_error(
    runs: Runs, restart: Restart, checkpoint: Checkpoint, implied: StreamCrash, suspicion: str
) -> EvidenceError:
    key = "next_offset" if checkpoint.is_next_offset else "committed_offset"
    resumed = runs.name(restart.crashed if restart.resumed is None else restart.resumed)
    within = f" in stream {implied.stream}" if implied.stream else ""
    return EvidenceError(
        checkpoint.file,
        checkpoint.line,
        f"{suspicion}. The first message of {resumed}{within} is offset {implied.resumed_offset}, which implies "
        f'"{key}": {implied.committed_offset + checkpoint.is_next_offset} at the crash (less, if holds come before '
        f'it). Write the value at the crash, with "run_id": "{runs.name(restart.crashed)}"',
    )
