"""What reached the broker, as an independent client sees it."""

import contextlib
import uuid
import warnings

import pika


@contextlib.contextmanager
def channel_to(broker):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "BlockingConnection is deprecated")  # still the client that most people run
        connection = pika.BlockingConnection(pika.URLParameters(broker.url))
    with connection:
        yield connection.channel()


class Inbox:
    """An exchange and a durable queue of one test's own, bound with ``slot.#``."""

    def __init__(self, broker):
        self._broker = broker
        self.exchange = self.queue = f"test-{uuid.uuid4().hex}"

    def create(self, queue_arguments=None):
        with channel_to(self._broker) as channel:
            channel.exchange_declare(self.exchange, "topic", durable=True)
            channel.queue_declare(self.queue, durable=True, arguments=queue_arguments)
            channel.queue_bind(self.queue, self.exchange, "slot.#")

    def delete(self):
        with channel_to(self._broker) as channel:
            channel.queue_delete(self.queue)
            channel.exchange_delete(self.exchange)

    def take(self):
        """Empty the queue, and return its ``(method, properties, body)`` in order."""
        with channel_to(self._broker) as channel:
            waiting = channel.queue_declare(self.queue, passive=True).method.message_count
            messages = channel.consume(self.queue, auto_ack=True, inactivity_timeout=30)
            return [next(messages) for _ in range(waiting)]

    def take_ids(self):
        return [properties.message_id for _, properties, _ in self.take()]
