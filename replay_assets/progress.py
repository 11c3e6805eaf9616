"""Progress on standard error, for work that takes long enough to wonder about."""

import sys
import time

_QUIET_SECONDS = 5


class Progress:
    """On a terminal, one line that is rewritten; elsewhere a line per activity, once the work has proved long."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._is_terminal = sys.stderr.isatty()

    def __call__(self, activity: str) -> None:
        elapsed = time.monotonic() - self._started
        if self._is_terminal:
            print(f"\r\x1b[K{elapsed:.0f} s  {activity}", end="", file=sys.stderr, flush=True)
        elif elapsed > _QUIET_SECONDS or activity.startswith("waiting"):
            print(f"{elapsed:.0f} s  {activity}", file=sys.stderr, flush=True)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._is_terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
