"""One call's events, and which of them the broker has confirmed."""

from collections import deque
from itertools import takewhile

from pika import BasicProperties, spec

from replay_assets.messaging._deadline import Deadline
from replay_assets.messaging._errors import NackedError, ReturnedError
from replay_assets.messaging._events import Event
from replay_assets.messaging._link import Link

_MAX_IN_FLIGHT = 1000
_MAX_BYTES_IN_FLIGHT = 8_000_000  # pika buffers a copy of whatever it is given


class Delivery:
    def __init__(self, exchange: str, events: list[Event]) -> None:
        self._exchange = exchange
        self.unconfirmed = {event.message_id: event for event in events}

    def attempt(self, link: Link, deadline: Deadline) -> None:
        """Send the unconfirmed events, and raise unless the broker confirms and routes them all."""
        unsent = deque(self.unconfirmed.values())
        in_flight: dict[int, Event] = {}
        returned: set[str | bytes | None] = set()
        nacked = bytes_in_flight = 0
        while unsent or in_flight:
            while unsent and len(in_flight) < _MAX_IN_FLIGHT and bytes_in_flight < _MAX_BYTES_IN_FLIGHT:
                event = unsent.popleft()
                in_flight[link.publish(self._exchange, event)] = event
                bytes_in_flight += len(event.body)
            link.step(deadline, "a confirm")
            waiting = len(in_flight)
            while link.answers:
                answer = link.answers.popleft()
                if isinstance(answer, BasicProperties):
                    returned.add(answer.message_id)  # A return has no tag, and an ack for the same event follows it.
                    continue
                for event in _pop_settled(in_flight, answer):
                    bytes_in_flight -= len(event.body)
                    if isinstance(answer, spec.Basic.Nack):
                        nacked += 1
                    elif event.message_id not in returned:
                        del self.unconfirmed[event.message_id]
            # The last answer earns no time: a single event's retry has to fit in the same cap.
            if len(in_flight) < waiting and (unsent or in_flight):
                deadline.renew()
        if nacked:
            raise NackedError(f"the broker rejected {nacked} event(s); a queue may be full or unavailable")
        if self.unconfirmed:
            example = next(iter(self.unconfirmed.values())).routing_key
            raise ReturnedError(f"no queue is bound to {self._exchange!r} for the routing key {example!r}")


def _pop_settled(in_flight: dict[int, Event], answer: spec.Basic.Ack | spec.Basic.Nack) -> list[Event]:
    last = answer.delivery_tag
    tags = list(takewhile(lambda tag: tag <= last, in_flight)) if answer.multiple else [last]
    # After an alarm, a tag may belong to an earlier call.
    return [in_flight.pop(tag) for tag in tags if tag in in_flight]
