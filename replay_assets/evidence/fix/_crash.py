"""Names the runs, and picks the crash and the checkpoint that its restart implies."""

from dataclasses import dataclass

import numpy as np

from replay_assets.columns.arrays import Ints
from replay_assets.evidence.fix._arrays import NONE, previous_equal
from replay_assets.evidence.fix._ledger import Ledger
from replay_assets.evidence.fix._messages import Log
from replay_assets.evidence.fix._pairing import Pairing
from replay_assets.evidence.fix._times import MICROSECOND, format_time, increasing


@dataclass(frozen=True)
class Crash:
    run_names: list[str]
    run: Ints  # for each message
    sent_at: Ints  # for each message
    found: bool
    crashed_run: int
    crashed_at: int
    resumed_at: int | None
    committed_offset: int
    # The first message of each run that replays, and of each that follows no Logout.
    replays: Ints
    abrupt_restarts: Ints


def find_crash(ledger: Ledger, pairing: Pairing, log: Log, stated: int | None, last_time: int) -> Crash:
    starts = np.flatnonzero(pairing.run_starts)
    ends = np.append(starts[1:], len(ledger))
    run = np.cumsum(pairing.run_starts) - 1
    # The reports tell runs, and uses of one ID, apart by time, so these may not tie on a coarse clock.
    sent_at = increasing(ledger.time, pairing.run_starts | (previous_equal(ledger.clordid) != NONE))
    repeats = pairing.repeats
    goes_on = repeats[starts - 1] & (pairing.offset[starts] > pairing.offset[starts - 1])
    replaying = np.flatnonzero(repeats[starts] & ~goes_on)

    if stated is not None:
        crashed = int(np.searchsorted(ledger.time[starts], stated, side="right")) - 1
        if crashed < 0:
            first = format_time(int(ledger.time[0]))
            raise log.error(ledger, 0, f"--crashed-at is before the first order, sent at {first}; check its zone")
    elif len(replaying):
        crashed = _first_of_the_last_crash_loop(replaying, pairing.offset[starts]) - 1
    else:
        crashed = len(starts) - 1

    found, last = stated is not None or bool(len(replaying)), ends[crashed] - 1
    crashed_at = (ledger.alive_until[last] if found else last_time) if stated is None else stated
    crashed_at = int(max(crashed_at, sent_at[last]))
    committed, resumed_at = int(pairing.offset[starts[crashed] : last + 1].max()), None
    if crashed + 1 < len(starts):
        resumed_at = int(sent_at[last + 1])
        crashed_at = min(crashed_at, resumed_at - MICROSECOND)
        committed = min(committed, int(pairing.offset[last + 1]) - 1)
    width = len(str(len(starts)))
    return Crash(
        run_names=[f"run-{number:0{max(width, 2)}}" for number in range(1, len(starts) + 1)],
        run=run,
        sent_at=sent_at,
        found=found,
        crashed_run=crashed,
        crashed_at=crashed_at,
        resumed_at=resumed_at,
        committed_offset=committed if found else int(pairing.offset.max()),
        replays=starts[replaying],
        abrupt_restarts=starts[1:][~ledger.after_logout[starts[1:]]],
    )


def _first_of_the_last_crash_loop(replaying: Ints, first_offsets: Ints) -> int:
    """Restarts that go back to the same offset are one incident."""
    return int(replaying[np.argmax(first_offsets[replaying] == first_offsets[replaying[-1]])])
