"""Threads take turns on the connection."""

import threading
from collections import deque
from collections.abc import Callable

from replay_assets.messaging._deadline import Deadline

# A waiter that Ctrl-C stops between acquire and release must not hold up the others for long.
_RECHECK_SECONDS = 0.1


class Turns:
    """A timed lock that is first come, first served. With a plain lock, a busy thread can starve another."""

    def __init__(self) -> None:
        # Each ticket is a lock that its owner holds until it leaves. Those behind it wait to acquire it.
        self._tickets: deque[threading.Lock] = deque()

    def run(self, action: Callable[[], None], deadline: Deadline) -> None:
        # Not a context manager: Ctrl-C on the way into __exit__ would keep the turn forever.
        ticket = threading.Lock()
        with ticket:
            try:
                self._tickets.append(ticket)
                while (first := self._tickets[0]) is not ticket:
                    if first.acquire(timeout=min(deadline.seconds_left("another thread's publish"), _RECHECK_SECONDS)):
                        first.release()
                action()
            finally:
                self._tickets.remove(ticket)
