"""What made the sender repeat itself, and where each stream stood."""

import pandas as pd

from replay_assets.evidence.crash.checkpoints import silent_streams, stream_crashes
from replay_assets.evidence.crash.restart import Restart, found_restart, no_restart, stated_restart
from replay_assets.evidence.crash.runs import Runs
from replay_assets.evidence.tables.messages import has_own_offsets
from replay_assets.evidence.text.times import require_one_clock
from replay_assets.model.crash import Cause, Crash
from replay_assets.model.evidence import Reading
from replay_assets.model.provenance import FileRead, Provenance
from replay_assets.model.settings import Checkpoint, Incident


def find_crash(
    signals: pd.DataFrame,
    messages: pd.DataFrame,
    checkpoint_json: tuple[Checkpoint, ...],
    incident_json: Incident | None,
    provenance_json: Provenance,
    sent_csv: Reading,
    fix_logs: Reading,
) -> Crash:
    notes = (sent_csv if len(sent_csv.messages) else fix_logs).notes
    require_one_clock([*notes.files, *incident_as_read(incident_json)])
    checkpoints = checkpoint_json if has_own_offsets(messages) else ()
    saved_by = next((checkpoint.run_id for checkpoint in checkpoint_json if checkpoint.run_id), None)
    runs = Runs(messages, notes.alive_until)

    restart: Restart
    if incident_json:
        restart = stated_restart(runs, incident_json, saved_by, "incident.json")
        crashed_at, resumed_at = incident_json.crashed_at, incident_json.resumed_at
    elif notes.crashed_at is not None:
        restart = stated_restart(runs, Incident(notes.crashed_at), saved_by, "fix.json")
        crashed_at, resumed_at = notes.crashed_at, restart.times(runs)[1]
    else:
        restart = found_restart(runs) or no_restart(runs, saved_by, has_checkpoint=bool(checkpoints))
        crashed_at, resumed_at = restart.times(runs)
    return Crash(
        cause=restart.cause if provenance_json.crash_found or restart.cause != Cause.CRASH else Cause.NONE,
        crashed_run=runs.name(restart.crashed),
        resumed_run=None if restart.resumed is None else runs.name(restart.resumed),
        crashed_at=crashed_at,
        resumed_at=resumed_at,
        streams=stream_crashes(runs, restart, checkpoints),
        silent_streams=silent_streams(signals, messages, checkpoints),
    )


def incident_as_read(incident: Incident | None) -> tuple[FileRead, ...]:
    if incident is None:
        return ()
    line = incident.line or 1
    read = FileRead(
        name="incident.json",
        taken_for="incident.json",
        records=1,
        first_time=incident.crashed_at,
        last_time=incident.resumed_at or incident.crashed_at,
        zoned_line=line if incident.zone else None,
        unzoned_line=None if incident.zone else line,
    )
    return (read,)
