"""The publisher beside its peers, and under faults: ``python -m replay_assets_tests.benchmarks.publisher``.

Prints Markdown tables, and exits with 1 if a target is missed. The clients take turns on one broker, so that a noisy
machine slows them alike. Each does the same work: JSON, a fresh message id, persistent, mandatory and confirmed.
"""

import asyncio
import contextlib
import json
import logging
import os
import platform
import random
import statistics
import sys
import tempfile
import threading
import time
import uuid
from importlib.metadata import version

import aio_pika
import pika

from replay_assets.messaging import RabbitMQPublisher, TransportUnavailableError
from replay_assets_tests.messaging.inbox import Inbox, channel_to
from replay_assets_tests.messaging.support import publish_patiently
from replay_assets_tests.services.broker import Broker
from replay_assets_tests.services.faultproxy import Fault, FaultProxy
from replay_assets_tests.services.names import HOST, hanging_dns

ROUTING_KEY = "slot.filled"
PAYLOAD = {"slot": 3, "symbol": "ACME", "side": "buy", "quantity": 100, "price": "101.25"}
SINGLE_PUBLISHES = 2000
BATCH_SIZE, BATCH_ROUNDS = 10_000, 7
CAP_SECONDS, FAULT_ROUNDS = 1.0, 3

OURS, BLOCKING, THREADED, AIO = "RabbitMQPublisher", "pika BlockingConnection", "pika Connection", "aio-pika"


def pika_message(exchange):
    properties = pika.BasicProperties("application/json", delivery_mode=2, message_id=str(uuid.uuid4()))
    return exchange, ROUTING_KEY, json.dumps(PAYLOAD), properties, True


@contextlib.contextmanager
def our_client(broker, exchange):
    def publish(count):
        if count == 1:
            publisher.publish_event(ROUTING_KEY, PAYLOAD)
        else:
            publisher.publish_events((ROUTING_KEY, PAYLOAD) for _ in range(count))

    with RabbitMQPublisher(broker.url, exchange) as publisher:
        yield publish


@contextlib.contextmanager
def blocking_client(broker, exchange):
    def publish(count):
        for _ in range(count):
            channel.basic_publish(*pika_message(exchange))

    with channel_to(broker) as channel:
        channel.confirm_delivery()
        yield publish


@contextlib.contextmanager
def threaded_client(broker, exchange):
    last_tag, all_confirmed = 0, threading.Event()

    def on_confirm(frame):
        if frame.method.delivery_tag == last_tag:  # One queue confirms in order.
            all_confirmed.set()

    def publish(count):
        nonlocal last_tag
        last_tag += count
        all_confirmed.clear()
        for _ in range(count):
            channel.basic_publish(*pika_message(exchange))
        if not all_confirmed.wait(60):
            raise TimeoutError(f"{THREADED} got no confirm")

    with contextlib.closing(pika.Connection(pika.URLParameters(broker.url))) as connection:
        channel = connection.channel()
        channel.confirm_delivery(on_confirm)
        yield publish


@contextlib.contextmanager
def aio_client(broker, exchange):
    async def connect():
        connection = await aio_pika.connect(broker.url)
        channel = await connection.channel(publisher_confirms=True)
        return connection, await channel.get_exchange(exchange)

    async def publish_share(count):
        for _ in range(count):
            body, message_id = json.dumps(PAYLOAD).encode(), str(uuid.uuid4())
            message = aio_pika.Message(body, content_type="application/json", delivery_mode=2, message_id=message_id)
            await target.publish(message, ROUTING_KEY, mandatory=True)

    async def publish(count):
        tasks = min(count, 200)
        await asyncio.gather(*(publish_share(count // tasks) for _ in range(tasks)))

    with contextlib.closing(asyncio.new_event_loop()) as loop:
        connection, target = loop.run_until_complete(connect())
        yield lambda count: loop.run_until_complete(publish(count))
        loop.run_until_complete(connection.close())


def median_seconds(clients, count, rounds, after_each=lambda: None):
    """Time ``count`` publishes by each client, ``rounds`` times over and in shuffled order."""
    seconds = {name: [] for name in clients}
    order = random.Random(0)
    for _ in range(rounds):
        for name in order.sample(list(clients), len(clients)):
            began = time.perf_counter()
            clients[name](count)
            seconds[name].append(time.perf_counter() - began)
            after_each()
    return {name: statistics.median(times) for name, times in seconds.items()}


def measure_healthy(broker, inbox):
    """Return each client's seconds per single publish, and each pipelining client's messages per second."""
    makers = {OURS: our_client, BLOCKING: blocking_client, THREADED: threaded_client, AIO: aio_client}
    with contextlib.ExitStack() as stack:
        clients = {name: stack.enter_context(make(broker, inbox.exchange)) for name, make in makers.items()}
        admin = stack.enter_context(channel_to(broker))

        def purge(expected):
            if (arrived := admin.queue_purge(inbox.queue).method.message_count) != expected:
                raise RuntimeError(f"{arrived} messages arrived instead of {expected}")

        latency = median_seconds(clients, 1, SINGLE_PUBLISHES)
        purge(len(clients) * SINGLE_PUBLISHES)
        del clients[BLOCKING]  # It waits for each confirm, so it has no batch.
        batch_seconds = median_seconds(clients, BATCH_SIZE, BATCH_ROUNDS, lambda: purge(BATCH_SIZE))
    return latency, {name: BATCH_SIZE / seconds for name, seconds in batch_seconds.items()}


def measure_faults(broker, inbox):
    """Yield each fault's name, its outcomes, and the seconds of its slowest call."""

    def rounds(start_fault, payload=PAYLOAD):
        calls = []
        for _ in range(FAULT_ROUNDS):
            with (
                FaultProxy(broker.port) as proxy,
                RabbitMQPublisher(broker.url_at(proxy.port), inbox.exchange, CAP_SECONDS) as publisher,
            ):
                publish_patiently(publisher, "warm-up")
                with start_fault(proxy) or contextlib.nullcontext():
                    calls.append(timed_publish(publisher, payload))
        return summarize(calls)

    def unconnected_rounds(url, fault):
        with fault, RabbitMQPublisher(url, inbox.exchange, CAP_SECONDS) as publisher:
            return summarize([timed_publish(publisher, PAYLOAD) for _ in range(FAULT_ROUNDS)])

    large = "x" * 8_000_000
    yield "Connection reset", *rounds(lambda proxy: proxy.inject(Fault.RESET))
    yield "Old connection silent, new ones work", *rounds(lambda proxy: proxy.inject(Fault.SILENCE))
    yield "Everything silent", *rounds(lambda proxy: proxy.inject(Fault.SILENCE, new_too=True))
    yield "Confirm lost", *rounds(lambda proxy: proxy.inject(Fault.LOSE_REPLIES))
    yield "Replies trickle", *rounds(lambda proxy: proxy.inject(Fault.TRICKLE, new_too=True))
    yield "8 MB write stalls", *rounds(lambda proxy: proxy.inject(Fault.STALL), large)
    yield (
        "8 MB write stalls twice",
        *rounds(lambda proxy: proxy.inject(Fault.STALL, new_too=True, after_bytes=10_000), large),
    )
    yield "Broker frozen", *rounds(lambda proxy: broker.frozen())
    yield "DNS hangs", *unconnected_rounds(f"amqp://{HOST}", hanging_dns())
    yield "Memory alarm", *unconnected_rounds(broker.url, broker.memory_alarm())


def timed_publish(publisher, payload):
    began = time.perf_counter()
    try:
        publisher.publish_event(ROUTING_KEY, payload)
    except TransportUnavailableError:
        return "raised", time.perf_counter() - began
    return "delivered", time.perf_counter() - began


def summarize(calls):
    outcomes, seconds = zip(*calls, strict=True)
    return " or ".join(sorted(set(outcomes))), max(seconds)


def print_table(header, rows):
    print()
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")


def main():
    logging.getLogger("replay_assets.messaging").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as home, Broker(home) as broker:
        inbox = Inbox(broker)
        inbox.create()
        latency, rate = measure_healthy(broker, inbox)
        faults = list(measure_faults(broker, inbox))
        print(
            f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, Python {platform.python_version()}, "
            f"RabbitMQ {broker.ctl('version').strip()}, pika {version('pika')}, aio-pika {version('aio-pika')}."
        )

    print_table(
        ["Client", "Single publish, median", "Confirmed batch, messages/s"],
        [
            [name, f"{latency[name] * 1e3:.3f} ms", f"{rate[name]:,.0f}" if name in rate else "no batches"]
            for name in latency
        ],
    )
    print_table(
        [f"Fault, with a cap of {CAP_SECONDS:g} s", "Outcome", f"Slowest of {FAULT_ROUNDS} calls"],
        [[name, outcome, f"{seconds:.3f} s"] for name, outcome, seconds in faults],
    )
    slowdown = latency[OURS] / latency[BLOCKING]
    over_aio, over_threaded = rate[OURS] / rate[AIO], rate[OURS] / rate[THREADED]
    overshoot_ms = (max(seconds for *_, seconds in faults) - CAP_SECONDS) * 1e3
    targets = [
        (f"Latency / {BLOCKING}", "at most 1.05", f"{slowdown:.2f}", slowdown <= 1.05),
        (f"Throughput / {AIO}", "at least 4", f"{over_aio:.2f}", over_aio >= 4),
        (f"Throughput / {THREADED}", "at least 1", f"{over_threaded:.2f}", over_threaded >= 1),
        ("Worst overshoot of the cap", "at most 50 ms", f"{overshoot_ms:.0f} ms", overshoot_ms <= 50),
    ]
    print_table(["Measure", "Target", "Result", "Met"], [[*cells, "yes" if met else "no"] for *cells, met in targets])
    return 0 if all(met for *_, met in targets) else 1


if __name__ == "__main__":
    sys.exit(main())
