"""`provenance.json`: which parts of an incident were reconstructed from a FIX log, and how surely."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class Caveat(BaseModel):
    """Something that the reader of the runbook must know, as a full sentence in each of its languages."""

    model_config = ConfigDict(frozen=True)

    code: str
    en: str
    ko: str

    @property
    def leaves_replay_in_doubt(self) -> bool:
        """Whether it tells of runs that overlap in a way that may be a replay, but too weakly to say so."""
        return self.code.startswith("overlap_")


class Provenance(BaseModel):
    """The defaults describe an incident whose evidence is all first-hand."""

    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    logs: tuple[str, ...] = ()
    reconstructed: tuple[Literal["signals", "checkpoint", "incident", "policy"], ...] = ()
    crash_found: bool = True
    # Inclusive ranges of the offsets whose messages were paired by content.
    inferred_offsets: tuple[tuple[int, int], ...] = ()
    caveats: tuple[Caveat, ...] = ()

    @property
    def replay_in_doubt(self) -> bool:
        return any(caveat.leaves_replay_in_doubt for caveat in self.caveats)
