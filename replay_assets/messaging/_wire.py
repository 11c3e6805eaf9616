"""AMQP frames over one socket that never waits past a deadline.

pika encodes and decodes the frames. Its connection classes are not used: they own the socket, and offer
no way to bound a write, to drop a connection at once, or to recover from Ctrl-C inside their I/O loop.
"""

import contextlib
import selectors
import socket
import ssl
import struct

from pika import frame, spec
from pika.exceptions import AMQPError, IncompatibleProtocolError, InvalidFrameError

from replay_assets.messaging._addresses import Address
from replay_assets.messaging._deadline import Deadline
from replay_assets.messaging._url import BrokerUrl

_CHUNK_BYTES = 65536
_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
_LINGER_ZERO = struct.pack("ii", 1, 0)
# Unlike epoll, poll has no descriptor of its own for a forked child to share.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Wire:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._socket = socket.socket(address.family, socket.SOCK_STREAM)
        self._selector = _Selector()
        self._outbox = bytearray()
        self._inbox = bytearray()

    @property
    def is_backed_up(self) -> bool:
        return len(self._outbox) >= _CHUNK_BYTES

    def connect(self, url: BrokerUrl, deadline: Deadline) -> None:
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.settimeout(deadline.seconds_left("a TCP connection"))
        self._socket.connect(self._address.sockaddr)
        if url.tls is not None:
            self._socket = url.tls.wrap_socket(self._socket, server_hostname=url.host, do_handshake_on_connect=False)
            self._socket.settimeout(deadline.seconds_left("the TLS handshake"))
            self._socket.do_handshake()
        self._socket.setblocking(False)
        self._selector.register(self._socket, selectors.EVENT_READ)

    def enqueue(self, outgoing: frame.Frame | frame.ProtocolHeader) -> None:
        self._outbox += outgoing.marshal()

    def step(self, deadline: Deadline, waiting_for: str) -> frame.Frame | None:
        """Return a frame that has arrived. If there is none, write or read once and return ``None``."""
        if self._inbox and (incoming := self._decode()):
            return incoming
        seconds = deadline.seconds_left(waiting_for)
        if not (self._outbox and self._write()):
            self._selector.modify(self._socket, selectors.EVENT_READ | (selectors.EVENT_WRITE if self._outbox else 0))
            if self._selector.select(seconds):
                self._read()
        return None

    def abort(self) -> None:
        """Reset the connection. A plain close would leave the kernel to deliver unsent events at some later time."""
        with contextlib.suppress(OSError):
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _LINGER_ZERO)
        self.release()

    def release(self) -> None:
        """Close this process's descriptor. The connection lives on in any other process that has one."""
        with contextlib.suppress(OSError):
            self._socket.close()

    def _write(self) -> bool:
        try:
            del self._outbox[: self._socket.send(self._outbox)]
        except _WOULD_BLOCK:
            return False
        except ConnectionError:
            # Reading fails too, but first yields the broker's last confirms and its reason for closing.
            self._outbox.clear()
            return False
        return True

    def _read(self) -> None:
        try:
            received = self._socket.recv(_CHUNK_BYTES)  # more than a TLS record, so that none is left half read
        except _WOULD_BLOCK:
            return
        if not received:
            raise ConnectionResetError("the broker's end of the connection is closed")
        self._inbox += received

    def _decode(self) -> frame.Frame | None:
        try:
            size, incoming = frame.decode_frame(self._inbox, max_frame_size=spec.FRAME_MAX_SIZE)
        except (AMQPError, LookupError, ValueError, struct.error) as error:
            raise InvalidFrameError("the peer's reply is not AMQP 0-9-1; check the port and the scheme") from error
        if isinstance(incoming, frame.ProtocolHeader):
            raise IncompatibleProtocolError("the peer speaks another version of AMQP")
        del self._inbox[:size]
        return incoming
