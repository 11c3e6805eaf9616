"""One pika connection with one channel, behind calls that wait no longer than a deadline."""

import contextlib
from collections import deque
from collections.abc import Callable
from time import monotonic

from pika import BasicProperties, DeliveryMode, SelectConnection, URLParameters, spec

from replay_assets.messaging._addresses import Address
from replay_assets.messaging._deadline import Deadline
from replay_assets.messaging._errors import TRANSPORT_FAULTS, fault_behind
from replay_assets.messaging._events import Event
from replay_assets.messaging._loop import Loop

_USUAL_HEARTBEAT_SECONDS = 60
_MAX_TURNS_TO_ABORT = 20  # pika needs two or three, unless Ctrl-C has left it confused


class Link:
    def __init__(self, parameters: URLParameters, address: Address) -> None:
        # Confirms, and the properties of returned events, in the order of their arrival.
        self.answers: deque[spec.Basic.Ack | spec.Basic.Nack | BasicProperties] = deque()
        self._fault: BaseException | None = None
        self._alarm: str | None = None
        self._last_heard = monotonic()
        self.loop = Loop(address)
        self._connection = SelectConnection(parameters, None, self._on_closed, self._on_closed, self.loop)
        self._connection.add_on_connection_blocked_callback(lambda _, frame: self._on_alarm(str(frame.method.reason)))
        self._connection.add_on_connection_unblocked_callback(lambda *_: self._on_alarm(None))

    @property
    def is_blocked(self) -> bool:
        """Whether the broker has stopped reading because of a resource alarm, and its heartbeats still come."""
        heartbeat = self._connection.params.heartbeat
        patience = 2 * (heartbeat if isinstance(heartbeat, int) and heartbeat else _USUAL_HEARTBEAT_SECONDS)
        return self._alarm is not None and monotonic() - self._last_heard < patience

    def open_channel(self, deadline: Deadline) -> None:
        self._wait(lambda: self._connection.is_open, deadline, "a connection")
        self._fault, self._last_tag = None, 0
        self.channel = self._connection.channel()
        self.channel.add_on_close_callback(self._on_closed)
        self.channel.add_on_return_callback(lambda _, __, properties, ___: self.answers.append(properties))
        self._wait(lambda: self.channel.is_open, deadline, "a channel")
        self.call(self.channel.confirm_delivery, deadline, lambda frame: self.answers.append(frame.method))

    def call(self, request: Callable[..., None], deadline: Deadline, *arguments: object, **options: object) -> None:
        """Make a request of ``channel``, and wait for the reply."""
        replies: list[object] = []
        request(*arguments, **options, callback=replies.append)
        self._wait(lambda: bool(replies), deadline, request.__name__)

    def publish(self, exchange: str, event: Event) -> int:
        """Hand the event to pika, and return the tag that its confirm will carry."""
        self._raise_if_closed()
        properties = BasicProperties(
            "application/json", delivery_mode=DeliveryMode.Persistent, message_id=event.message_id
        )
        self.channel.basic_publish(exchange, event.routing_key, event.body, properties, mandatory=True)
        self._last_tag += 1
        return self._last_tag

    def step(self, deadline: Deadline, waiting_for: str) -> None:
        """Do a little I/O. A failure is raised by the next step, so that the answers before it still count."""
        self._raise_if_closed()
        if self._alarm is not None:
            waiting_for = f"the broker to lift its alarm ({self._alarm})"
        heard = self._connection.bytes_received
        self.loop.turn(deadline.seconds_left(waiting_for))
        if self._connection.bytes_received > heard:
            self._last_heard = monotonic()

    def wait_until_unblocked(self, deadline: Deadline) -> None:
        self._wait(lambda: self._alarm is None, deadline, "the end of the alarm")

    def close(self, deadline: Deadline) -> None:
        """Say goodbye if the broker listens, and let go of the connection in any case."""
        try:
            with contextlib.suppress(*TRANSPORT_FAULTS):
                if not self.is_blocked:
                    self._connection.close(reply_text="Goodbye")
                    while not self._connection.is_closed:
                        self.loop.turn(deadline.seconds_left("the broker's goodbye"))
                    self.loop.close()
        finally:
            self.abort()

    def abort(self) -> None:
        """Reset the connection without waiting, and let pika find out, so that it closes its socket."""
        self.loop.cut()
        # After Ctrl-C inside pika, any of its assertions may fail. The garbage collector then closes the socket.
        with contextlib.suppress(Exception), contextlib.closing(self.loop):
            if not (self._connection.is_closing or self._connection.is_closed):
                self._connection.close()
            for _ in range(_MAX_TURNS_TO_ABORT):
                if not self._connection.is_closed:
                    self.loop.turn(0)

    def _wait(self, is_done: Callable[[], bool], deadline: Deadline, waiting_for: str) -> None:
        while not is_done():
            self.step(deadline, waiting_for)

    def _raise_if_closed(self) -> None:
        if self._fault is not None:
            raise self._fault

    def _on_closed(self, _: object, reason: BaseException) -> None:
        self._fault = self._fault or fault_behind(reason)

    def _on_alarm(self, reason: str | None) -> None:
        self._alarm = reason
