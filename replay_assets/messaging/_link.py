"""The AMQP conversation on one connection, which has one channel."""

import contextlib
from time import monotonic
from typing import TypeVar

from pika import frame, spec
from pika.amqp_object import Method
from pika.exceptions import ChannelClosedByBroker, ConnectionClosedByBroker

from replay_assets.messaging._deadline import Deadline
from replay_assets.messaging._errors import TRANSPORT_FAULTS
from replay_assets.messaging._events import Event
from replay_assets.messaging._url import BrokerUrl
from replay_assets.messaging._wire import Wire

_Reply = TypeVar("_Reply", bound=Method)

_CONNECTION, _CHANNEL = 0, 1
_PERSISTENT = 2
_USUAL_HEARTBEAT_SECONDS = 60
_CLIENT_PROPERTIES = {
    "product": "replay-assets",
    "connection_name": "replay-assets publisher",
    "capabilities": {
        "authentication_failure_close": True,
        "basic.nack": True,
        "connection.blocked": True,
        "publisher_confirms": True,
    },
}


class Link:
    def __init__(self, wire: Wire) -> None:
        self.wire = wire
        self._frame_max = spec.FRAME_MAX_SIZE
        self._heartbeat = 0
        self._last_tag = 0
        self._last_heard = monotonic()
        self._alarm: str | None = None

    @property
    def is_blocked(self) -> bool:
        """Whether the broker has stopped reading because of a resource alarm, and its heartbeats still come."""
        silence = monotonic() - self._last_heard
        return self._alarm is not None and silence < 2 * (self._heartbeat or _USUAL_HEARTBEAT_SECONDS)

    def open(self, url: BrokerUrl, deadline: Deadline) -> None:
        self.wire.connect(url, deadline)
        self.wire.enqueue(frame.ProtocolHeader())
        self._expect(spec.Connection.Start, deadline)
        self._send(
            _CONNECTION, spec.Connection.StartOk(_CLIENT_PROPERTIES, "PLAIN", b"\0%b\0%b" % (url.user, url.password))
        )
        offer = self._expect(spec.Connection.Tune, deadline)
        self._frame_max = min(self._frame_max, offer.frame_max or self._frame_max)
        self._heartbeat = offer.heartbeat if url.heartbeat is None else url.heartbeat
        self._send(_CONNECTION, spec.Connection.TuneOk(_CHANNEL, self._frame_max, self._heartbeat))
        self._send(_CONNECTION, spec.Connection.Open(url.vhost))
        self._expect(spec.Connection.OpenOk, deadline)
        self.open_channel(deadline)

    def open_channel(self, deadline: Deadline) -> None:
        self.call(spec.Channel.Open(), spec.Channel.OpenOk, deadline)
        self.call(spec.Confirm.Select(), spec.Confirm.SelectOk, deadline)
        self._last_tag = 0

    def call(self, request: Method, reply: type[Method], deadline: Deadline) -> None:
        self._send(_CHANNEL, request)
        self._expect(reply, deadline)

    def publish(self, exchange: str, event: Event) -> int:
        """Put the event in the outbox, and return the tag that its confirm will carry."""
        properties = spec.BasicProperties("application/json", delivery_mode=_PERSISTENT, message_id=event.message_id)
        self._send(_CHANNEL, spec.Basic.Publish(exchange=exchange, routing_key=event.routing_key, mandatory=True))
        self.wire.enqueue(frame.Header(_CHANNEL, len(event.body), properties))
        fragment_size = self._frame_max - spec.FRAME_HEADER_SIZE - spec.FRAME_END_SIZE
        for start in range(0, len(event.body), fragment_size):
            self.wire.enqueue(frame.Body(_CHANNEL, event.body[start : start + fragment_size]))
        self._last_tag += 1
        return self._last_tag

    def step(self, deadline: Deadline, waiting_for: str) -> Method | spec.BasicProperties | None:
        """Do a little I/O. Return the broker's next method, or the properties of a returned event, if one came."""
        if self._alarm is not None:
            waiting_for = f"the broker to lift its alarm ({self._alarm})"
        incoming = self.wire.step(deadline, waiting_for)
        if incoming is None:
            return None
        self._last_heard = monotonic()
        if isinstance(incoming, frame.Method):
            return self._react(incoming.method)
        if isinstance(incoming, frame.Header):
            return incoming.properties
        if isinstance(incoming, frame.Heartbeat):
            self.wire.enqueue(incoming)  # Answering each one keeps a long wait alive without a timer.
        return None

    def wait_until_unblocked(self, deadline: Deadline) -> None:
        while self._alarm is not None:
            self.step(deadline, spec.Connection.Unblocked.NAME)

    def close(self, deadline: Deadline) -> None:
        """Say goodbye if the broker listens, and let go of the connection in any case."""
        try:
            with contextlib.suppress(*TRANSPORT_FAULTS):
                if not self.is_blocked:
                    self._send(_CONNECTION, spec.Connection.Close(spec.REPLY_SUCCESS, "Goodbye", 0, 0))
                    self._expect(spec.Connection.CloseOk, deadline)
                    self.wire.release()
        finally:
            self.wire.abort()

    def _send(self, channel: int, method: Method) -> None:
        self.wire.enqueue(frame.Method(channel, method))

    def _expect(self, reply: type[_Reply], deadline: Deadline) -> _Reply:
        while True:
            if isinstance(method := self.step(deadline, reply.NAME), reply):
                return method

    def _react(self, method: Method) -> Method:
        match method:
            case spec.Connection.Blocked():
                self._alarm = str(method.reason)
            case spec.Connection.Unblocked():
                self._alarm = None
            case spec.Channel.Close():
                self._send(_CHANNEL, spec.Channel.CloseOk())  # type: ignore[no-untyped-call]  # a gap in pika
                raise ChannelClosedByBroker(method.reply_code or 0, str(method.reply_text))
            case spec.Connection.Close():
                raise ConnectionClosedByBroker(method.reply_code or 0, method.reply_text)
        return method
