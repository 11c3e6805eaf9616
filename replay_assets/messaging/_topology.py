"""The exchange, queue and binding that a publisher needs."""

from dataclasses import dataclass

from pika import spec
from pika.amqp_object import Method
from pika.exceptions import ChannelClosedByBroker

from replay_assets.messaging._deadline import Deadline
from replay_assets.messaging._link import Link


@dataclass(frozen=True)
class Topology:
    exchange: str
    queue: str | None
    binding_key: str

    def ensure(self, link: Link, deadline: Deadline) -> None:
        exchange = spec.Exchange.Declare(exchange=self.exchange, type="topic", durable=True)
        _create_if_missing(link, exchange, spec.Exchange.DeclareOk, deadline)
        if self.queue is not None:
            _create_if_missing(link, spec.Queue.Declare(queue=self.queue, durable=True), spec.Queue.DeclareOk, deadline)
            binding = spec.Queue.Bind(queue=self.queue, exchange=self.exchange, routing_key=self.binding_key)
            link.call(binding, spec.Queue.BindOk, deadline)


def _create_if_missing(
    link: Link, declare: spec.Exchange.Declare | spec.Queue.Declare, reply: type[Method], deadline: Deadline
) -> None:
    # Ask first: a real declaration is refused if the thing exists with other arguments.
    try:
        declare.passive = True
        link.call(declare, reply, deadline)
    except ChannelClosedByBroker as refusal:
        if refusal.reply_code != spec.NOT_FOUND:
            raise
        link.open_channel(deadline)
        declare.passive = False
        link.call(declare, reply, deadline)
