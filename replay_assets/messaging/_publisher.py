"""The publisher: one connection, one retry, one cap."""

import contextlib
import logging
import os
import weakref
from collections.abc import Iterable
from typing import Self

from replay_assets.messaging._connector import Connector
from replay_assets.messaging._deadline import Deadline
from replay_assets.messaging._delivery import Delivery
from replay_assets.messaging._errors import (
    TRANSPORT_FAULTS,
    ReturnedError,
    TransportUnavailableError,
    UnroutableEventError,
    describe,
)
from replay_assets.messaging._events import BatchItem, Event, checked_name, encode_batch, encode_event
from replay_assets.messaging._link import Link
from replay_assets.messaging._topology import Topology
from replay_assets.messaging._turns import Turns
from replay_assets.messaging._url import parse_url, without_secrets

_log = logging.getLogger(__package__)

_MAX_TIMEOUT_SECONDS = 86_400
_GOODBYE_SECONDS = 1.0


class RabbitMQPublisher:
    """Publishes persistent JSON events at least once, and never waits longer than ``timeout`` seconds.

    It connects on the first publish, and creates ``exchange`` if that is missing. Given a ``queue``, it creates
    that too if it is missing, and binds it with ``binding_key``. Threads may share it, and it survives a fork.
    """

    def __init__(
        self,
        url: str,
        exchange: str = "trex.events",
        timeout: float = 5.0,
        queue: str | None = None,
        binding_key: str = "#",
    ) -> None:
        if not 0 < timeout <= _MAX_TIMEOUT_SECONDS:
            raise ValueError(f"timeout must be above 0 and at most {_MAX_TIMEOUT_SECONDS} seconds, not {timeout}")
        self._timeout = timeout
        self._parameters = parse_url(url)
        self._url = without_secrets(self._parameters)
        self._topology = Topology(
            checked_name("exchange", exchange),
            None if queue is None else checked_name("queue", queue),
            checked_name("binding_key", binding_key, may_be_empty=True),
        )
        self._reconnects = 0
        self._start_unconnected()
        _publishers.add(self)

    @property
    def reconnects(self) -> int:
        """How often it has tried to connect again after a failure. Each time is logged with its cause."""
        return self._reconnects

    def publish_event(self, routing_key: str, payload: object, message_id: str | None = None) -> str:
        """Return the event's message id once the broker has confirmed and routed it.

        Raises ``TransportUnavailableError`` if the retry fails too. A bad argument raises ``TypeError`` or
        ``ValueError`` before anything is sent.
        """
        deadline = Deadline(self._timeout)
        event = encode_event(routing_key, payload, message_id)
        self._publish([event], deadline)
        return event.message_id

    def publish_events(self, events: Iterable[BatchItem]) -> list[str]:
        """Like ``publish_event`` for many ``(routing_key, payload[, message_id])``, pipelined.

        Only unconfirmed events are sent again, and each failure after progress gets its own retry. ``timeout`` caps
        the time without an answer from the broker.
        """
        batch = encode_batch(events)
        if batch:
            self._publish(batch, Deadline(self._timeout))
        return [event.message_id for event in batch]

    def close(self) -> None:
        """Close the connection, within ``timeout`` and without raising. A later publish opens a new one."""
        deadline = Deadline(min(self._timeout, _GOODBYE_SECONDS))
        self._close_requested = True
        # If another thread is still publishing, it closes the connection when it is done.
        with contextlib.suppress(TimeoutError):
            self._turns.run(lambda: self._close_if_requested(deadline), deadline)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<RabbitMQPublisher {self._url} exchange={self._topology.exchange!r} timeout={self._timeout}>"

    def _start_unconnected(self) -> None:
        self._connector = Connector(self._parameters, self._topology)
        self._turns = Turns()
        self._link: Link | None = None
        self._reconnect_cause: str | None = None
        self._close_requested = False

    def _publish(self, events: list[Event], deadline: Deadline) -> None:
        delivery = Delivery(self._topology.exchange, events)
        try:
            self._turns.run(lambda: self._deliver(delivery, deadline), deadline)
        except TRANSPORT_FAULTS as fault:
            error = UnroutableEventError if isinstance(fault, ReturnedError) else TransportUnavailableError
            count = f"{len(delivery.unconfirmed)} of {len(events)} event(s)"
            raise error(f"{count} not confirmed by {self._url}: {describe(fault)}", delivery.unconfirmed) from fault

    def _deliver(self, delivery: Delivery, deadline: Deadline) -> None:
        # A blocked broker does not notice that a connection is gone, so they would pile up during an alarm.
        # Once a retry has been blocked too, its connection is kept, to hear when the alarm ends.
        in_alarm = self._link is not None and self._link.is_blocked
        try:
            self._attempt(delivery, deadline.share(0.5), keep_if_blocked=in_alarm)
        except TRANSPORT_FAULTS:
            self._retry(delivery, deadline)
        finally:
            self._close_if_requested(deadline)

    def _retry(self, delivery: Delivery, deadline: Deadline) -> None:
        while unconfirmed := len(delivery.unconfirmed):
            try:
                self._attempt(delivery, deadline.share(1), keep_if_blocked=True)
            except TRANSPORT_FAULTS:
                if len(delivery.unconfirmed) == unconfirmed:  # Otherwise it worked, and this is a new failure.
                    raise

    def _attempt(self, delivery: Delivery, deadline: Deadline, *, keep_if_blocked: bool) -> None:
        try:
            link = self._link or self._connect(deadline)
            link.wait_until_unblocked(deadline)
            delivery.attempt(link, deadline)
        except BaseException as fault:  # Ctrl-C too: it may have cut a frame in half.
            if keep_if_blocked and isinstance(fault, TimeoutError) and self._link and self._link.is_blocked:
                raise
            broken, self._link = self._link, None
            if broken is not None:
                broken.abort()
            self._reconnect_cause = describe(fault)
            raise

    def _connect(self, deadline: Deadline) -> Link:
        if self._reconnect_cause is not None:
            self._reconnects += 1
            _log.warning("Reconnecting to %s after %s", self._url, self._reconnect_cause)
            self._reconnect_cause = None
        self._link = self._connector.connect(deadline)
        return self._link

    def _close_if_requested(self, deadline: Deadline) -> None:
        if self._close_requested:
            self._close_requested, self._reconnect_cause = False, None
            link, self._link = self._link, None
            if link is not None:
                link.close(deadline)

    def _leave_connection_to_parent(self) -> None:
        if self._link is not None:
            self._link.loop.leave_to_parent()
        self._start_unconnected()


def _after_fork() -> None:
    for publisher in _publishers:
        publisher._leave_connection_to_parent()


_publishers: weakref.WeakSet[RabbitMQPublisher] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
