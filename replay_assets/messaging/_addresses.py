"""From a host name to the addresses to try, within a deadline."""

import contextlib
import ipaddress
import queue
import socket
import threading
from typing import Any

from replay_assets.messaging._deadline import Deadline

_MAX_PENDING_LOOKUPS = 4

Address = tuple[Any, ...]  # a record from getaddrinfo


class AddressBook:
    """``getaddrinfo`` has no timeout, so it runs on daemon threads, which cannot delay the program's exit."""

    def __init__(self, host: str, port: int) -> None:
        self._host, self._port = host, port
        self._lookups: list[threading.Thread] = []
        self._answers: queue.SimpleQueue[list[Address] | OSError] = queue.SimpleQueue()
        self._failure_rank: dict[Address, int] = {}

    def resolve(self, deadline: Deadline) -> list[Address]:
        """Return the host's addresses; the one that failed most recently comes last."""
        addresses = self._literal() or self._look_up(deadline)
        self._failure_rank = {address: self._failure_rank.get(address, 0) for address in addresses}
        return sorted(self._failure_rank, key=self._failure_rank.__getitem__)

    def demote(self, address: Address) -> None:
        self._failure_rank[address] = max(self._failure_rank.values()) + 1

    def _literal(self) -> list[Address]:
        try:
            ipaddress.ip_address(self._host)
        except ValueError:
            return []
        return self._getaddrinfo()

    def _look_up(self, deadline: Deadline) -> list[Address]:
        # An answer that nobody waited for may be hours old. One still to come is as good as our own.
        while not self._answers.empty():
            self._answers.get()
        self._lookups = [lookup for lookup in self._lookups if lookup.is_alive()]
        if len(self._lookups) < _MAX_PENDING_LOOKUPS:
            self._lookups.append(threading.Thread(target=self._ask, name="publisher-dns", daemon=True))
            self._lookups[-1].start()
        while True:
            with contextlib.suppress(queue.Empty):
                answer = self._answers.get(timeout=deadline.seconds_left(f"DNS to resolve {self._host}"))
                if isinstance(answer, OSError):
                    raise answer
                return answer

    def _ask(self) -> None:
        try:
            self._answers.put(self._getaddrinfo())
        except OSError as error:
            self._answers.put(error)

    def _getaddrinfo(self) -> list[Address]:
        return list(socket.getaddrinfo(self._host, self._port, type=socket.SOCK_STREAM))
