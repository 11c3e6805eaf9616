"""A loopback TCP proxy that injects network faults. A fault is in force once the method that sets it returns."""

import contextlib
import enum
import select
import socket
import struct
import threading
import time

from replay_assets_tests.services.ports import LOOPBACK

_CHUNK_BYTES = 65536
_TICK_SECONDS = 0.01
_DRIP_SECONDS = 0.2
_THROTTLED_BYTES_PER_SECOND = 1_400_000


class Fault(enum.Enum):
    NONE = "forward both ways"
    SILENCE = "discard both ways; the client does not even see the server close"
    LOSE_REPLIES = "forward requests and discard replies"
    TRICKLE = "forward replies one byte at a time"
    STALL = "stop reading from the client, so that a large write blocks"
    THROTTLE = "forward requests slowly but steadily"
    GARBLE = "invert every byte of the replies"
    RESET = "abort the connection"


class FaultProxy:
    """Relays from ``port`` to ``upstream_port``. ``requests`` holds what the client sent on each connection."""

    def __init__(self, upstream_port):
        self.requests = []
        self._upstream = (LOOPBACK, upstream_port)
        self._plan_for_new = (Fault.NONE, 0)
        self._relays = []
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._listener = socket.create_server((LOOPBACK, 0))
        self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 * _CHUNK_BYTES)  # so that STALL bites early
        self._listener.settimeout(_TICK_SECONDS)
        self.port = self._listener.getsockname()[1]
        self._acceptor = threading.Thread(target=self._accept, name="faultproxy-accept", daemon=True)
        self._acceptor.start()

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self._closed.set()
        self._acceptor.join()
        self._listener.close()
        self.inject(Fault.RESET)

    @property
    def accepted(self):
        return len(self.requests)

    @property
    def open_connections(self):
        return sum(relay.is_alive() for relay in self._relays)

    def inject(self, fault, *, new_too=False, after_bytes=0):
        """Break the open connections, and later ones if ``new_too``, once each has sent ``after_bytes`` more."""
        with self._lock:
            self._plan_for_new = (fault if new_too else Fault.NONE, after_bytes)
            for relay in self._relays:
                relay.schedule(fault, after_bytes)
                if fault is Fault.RESET and not after_bytes:
                    relay.join()

    def heal(self):
        """Let new connections through. The open ones keep their fault."""
        self._plan_for_new = (Fault.NONE, 0)

    def _accept(self):
        while not self._closed.is_set():
            try:
                client, _ = self._listener.accept()
            except OSError:
                continue
            self.requests.append(bytearray())
            try:
                server = socket.create_connection(self._upstream)
            except OSError:
                client.close()
                continue
            with self._lock:
                relay = _Relay(client, server, self.requests[-1])
                relay.schedule(*self._plan_for_new)
                relay.start()
                self._relays = [*filter(_Relay.is_alive, self._relays), relay]


class _Relay(threading.Thread):
    """One proxied connection. The thread owns both sockets."""

    def __init__(self, client, server, requests):
        super().__init__(name="faultproxy-relay", daemon=True)
        self._client, self._server, self._requests = client, server, requests
        self._to_client, self._to_server = bytearray(), bytearray()
        self._server_open = True
        self._next_drip = 0.0
        self._plan = (Fault.NONE, 0)
        for end in (client, server):
            end.setblocking(False)
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def schedule(self, fault, after_bytes):
        self._plan = (fault, len(self._requests) + after_bytes)

    @property
    def _fault(self):
        fault, from_byte = self._plan
        return fault if len(self._requests) >= from_byte else Fault.NONE

    @property
    def _replies_are_lost(self):
        return self._fault in (Fault.SILENCE, Fault.LOSE_REPLIES)

    def run(self):
        with self._client, self._server, contextlib.suppress(OSError):
            while self._fault is not Fault.RESET:
                if not (self._server_open or self._to_client or self._replies_are_lost):
                    return
                self._relay_once()
            for end in (self._client, self._server):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    def _relay_once(self):
        client, server = self._client, self._server
        readers = {
            client: not self._to_server and self._fault is not Fault.STALL,
            server: not self._to_client and self._server_open,
        }
        writers = {client: self._to_client and time.monotonic() >= self._next_drip, server: self._to_server}
        readable, writable, _ = select.select(
            list(filter(readers.get, readers)), list(filter(writers.get, writers)), [], _TICK_SECONDS
        )
        if server in writable:
            del self._to_server[: server.send(self._to_server)]
        if client in writable:
            self._write_reply()
        if client in readable and self._fault is not Fault.STALL:
            self._read_request()
        if server in readable:
            self._read_reply()

    def _read_request(self):
        request = self._client.recv(_CHUNK_BYTES)
        if not request:
            raise ConnectionResetError
        self._requests += request
        if self._fault is Fault.THROTTLE:
            time.sleep(len(request) / _THROTTLED_BYTES_PER_SECOND)
        if self._server_open and self._fault is not Fault.SILENCE:
            self._to_server += request

    def _read_reply(self):
        reply = b""
        with contextlib.suppress(ConnectionError):
            reply = self._server.recv(_CHUNK_BYTES)
        if not reply:
            self._server_open = False
            self._to_server.clear()
        elif not self._replies_are_lost:
            self._to_client += bytes(byte ^ 0xFF for byte in reply) if self._fault is Fault.GARBLE else reply

    def _write_reply(self):
        size = _CHUNK_BYTES
        if self._fault is Fault.TRICKLE:
            size, self._next_drip = 1, time.monotonic() + _DRIP_SECONDS
        del self._to_client[: self._client.send(self._to_client[:size])]
