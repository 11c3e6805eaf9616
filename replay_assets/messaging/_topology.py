"""The exchange, queue and binding that a publisher needs."""

from collections.abc import Callable
from dataclasses import dataclass

from pika import spec
from pika.exceptions import ChannelClosedByBroker

from replay_assets.messaging._deadline import Deadline
from replay_assets.messaging._link import Link


@dataclass(frozen=True)
class Topology:
    exchange: str
    queue: str | None
    binding_key: str

    def ensure(self, link: Link, deadline: Deadline) -> None:
        # Ask first: a real declaration is refused if the thing exists with other arguments.
        if _is_missing(link, link.channel.exchange_declare, self.exchange, deadline):
            link.call(link.channel.exchange_declare, deadline, self.exchange, "topic", durable=True)
        if self.queue is not None:
            if _is_missing(link, link.channel.queue_declare, self.queue, deadline):
                link.call(link.channel.queue_declare, deadline, self.queue, durable=True)
            link.call(link.channel.queue_bind, deadline, self.queue, self.exchange, self.binding_key)


def _is_missing(link: Link, declare: Callable[..., None], name: str, deadline: Deadline) -> bool:
    try:
        link.call(declare, deadline, name, passive=True)
    except ChannelClosedByBroker as refusal:
        if refusal.reply_code != spec.NOT_FOUND:
            raise
        link.open_channel(deadline)
        return True
    return False
