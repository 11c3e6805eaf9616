"""The script for the batch with the crash, so that a sample incident shows its traps at any size and seed."""

from typing import NamedTuple

from replay_assets.simulation.scenarios import Scenario


class Cue(NamedTuple):
    """A signal, and what the market does to each message sent for it."""

    intent: str
    refers_back: int = 0
    filled_percent: int = 0
    refused_in_runs: tuple[int, ...] = ()


_BEFORE_THE_BATCH = (Cue("new"),)
_THE_BATCH = (
    Cue("new", filled_percent=100),  # Both copies fill, so one must be unwound.
    Cue("hold"),
    Cue("new"),
    Cue("replace", refers_back=1),  # Each run amends its own copy: a duplicate replace.
    Cue("new"),
    Cue("new", filled_percent=30),  # One copy must be cancelled, and the other cut down.
    Cue("cancel", refers_back=2),  # Each run cancels its own copy: a duplicate cancel.
    Cue("cancel", refers_back=8),  # The restarted run has forgotten this order's ID.
    Cue("new", refused_in_runs=(0, 1)),
    Cue("cancel", refers_back=1),  # It names an order that the venue never had.
    Cue("new", refused_in_runs=(1,)),  # Sent twice, accepted once.
)


def cues_by_position(scenario: Scenario) -> dict[int, Cue]:
    if scenario.crash_after is not None:
        return {}
    cues = dict(enumerate(_BEFORE_THE_BATCH + _THE_BATCH, scenario.script_start - len(_BEFORE_THE_BATCH)))
    # There is an order on each side of the crash: one in flight, and one that an early commit skips.
    for position in (scenario.signals_before_crash - 1, scenario.signals_before_crash):
        cues.setdefault(position, Cue("new"))
    return cues
