"""What made the sender repeat itself, and where each stream stood."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto


class Cause(StrEnum):
    CRASH = auto()
    # A run took over a stream while the run before it went on with others.
    REBALANCE = auto()
    # Two runs sent one stream at the same time.
    TWO_SENDERS = auto()
    # One run sent a signal again.
    RETRY = auto()
    # The evidence shows none of these.
    NONE = auto()


@dataclass(frozen=True)
class StreamCrash:
    stream: str | None
    committed_offset: int
    # The crashed run's highest; the checkpoint if it sent nothing in this stream.
    last_sent_offset: int
    # The first offset that the resumed run sent in this stream.
    resumed_offset: int | None = None
    # Whether the evidence gives the checkpoint, and whether as the next offset.
    is_stated: bool = True
    is_next_offset: bool = False

    @property
    def replay_from(self) -> int:
        return self.committed_offset + 1

    @property
    def replay_to(self) -> int:
        return self.last_sent_offset


@dataclass(frozen=True)
class Crash:
    """Times are nanoseconds since 1970. Without a crash, `crashed_run` is the run that was repeated, or the last."""

    cause: Cause
    crashed_run: str
    resumed_run: str | None
    crashed_at: int
    resumed_at: int | None
    streams: tuple[StreamCrash, ...]
    # The checkpoint of each stream that has signals and no message.
    silent_streams: Mapping[str | None, int] = field(default_factory=dict)
