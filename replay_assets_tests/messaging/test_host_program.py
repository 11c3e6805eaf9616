"""Living inside someone's program: threads, fork, Ctrl-C and imports."""

import contextlib
import itertools
import json
import multiprocessing
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from replay_assets_tests.messaging.support import PATIENT, RECOVERY_CAP, SLACK, batch, ids_of, wait_until, within
from replay_assets_tests.services.faultproxy import Fault


def test_eight_threads_share_one_connection_and_keep_their_own_order(proxy, inbox, new_publisher):
    publisher = new_publisher()
    shares = [batch(50, prefix=thread) for thread in range(8)]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda events: [publisher.publish_event(*event) for event in events], shares))

    arrived = inbox.take_ids()
    for thread, events in enumerate(shares):
        assert [message_id for message_id in arrived if message_id.startswith(f"{thread}-")] == ids_of(events)
    assert proxy.accepted == 1


def test_busy_thread_does_not_starve_a_waiting_one(proxy, inbox, connected_publisher):
    publisher = connected_publisher()
    events = batch(3)
    proxy.inject(Fault.SILENCE)

    with ThreadPoolExecutor() as pool:
        pool.submit(lambda: [publisher.publish_event(*event) for event in events])
        wait_until(lambda: b"id-0" in proxy.requests[0])
        pool.submit(publisher.publish_event, "slot.filled", {}, "waiting")
        time.sleep(SLACK)  # Nothing outside shows that the second thread has begun to wait.
        proxy.inject(Fault.RESET)

    assert inbox.take_ids() == ["id-0", "waiting", "id-1", "id-2"]


def test_wait_for_other_threads_counts_against_the_cap(proxy, connected_publisher):
    cap = 1.0
    publisher = connected_publisher(timeout=cap)
    proxy.inject(Fault.SILENCE, new_too=True)

    with within(cap), ThreadPoolExecutor(8) as pool:
        calls = [pool.submit(publisher.publish_event, *event) for event in batch(8)]

    assert [call.exception().unconfirmed for call in calls] == [[message_id] for message_id in ids_of(batch(8))]


def test_close_leaves_another_threads_publish_to_finish(proxy, inbox, connected_publisher):
    publisher = connected_publisher(timeout=RECOVERY_CAP)
    proxy.inject(Fault.SILENCE)

    with ThreadPoolExecutor() as pool:
        call = pool.submit(publisher.publish_event, "slot.filled", {}, "in-flight")
        wait_until(lambda: b"in-flight" in proxy.requests[0])
        publisher.close()

    assert inbox.take_ids() == [call.result()]
    wait_until(lambda: proxy.open_connections == 0)


def publish_in_a_forked_child(publisher, message_id):
    def publish_and_close():
        with publisher:
            publisher.publish_event("slot.filled", {}, message_id)

    child = multiprocessing.get_context("fork").Process(target=publish_and_close)
    child.start()
    child.join(2 * PATIENT)
    assert child.exitcode == 0


def test_forked_child_connects_anew_and_spares_the_parents_connection(proxy, inbox, connected_publisher):
    publisher = connected_publisher()

    publish_in_a_forked_child(publisher, "from-child")
    publisher.publish_event("slot.filled", {}, "from-parent")

    assert inbox.take_ids() == ["from-child", "from-parent"]
    assert [b"from-child" in requests for requests in proxy.requests] == [False, True]
    assert publisher.reconnects == 0


def test_forked_child_does_not_hold_the_parents_socket_open(proxy, connected_publisher):
    publisher = connected_publisher()

    def holds_a_connection():
        sys.exit(any(each.raddr and each.raddr.port == proxy.port for each in psutil.Process().net_connections()))

    child = multiprocessing.get_context("fork").Process(target=holds_a_connection)
    child.start()
    child.join(PATIENT)
    publisher.publish_event("slot.filled", {})

    assert (child.exitcode, publisher.reconnects) == (0, 0)


def test_forked_child_does_not_wait_for_a_thread_of_its_parent(proxy, inbox, connected_publisher):
    publisher = connected_publisher()
    proxy.inject(Fault.SILENCE)

    with ThreadPoolExecutor() as pool:
        pool.submit(publisher.publish_event, "slot.filled", {}, "from-parent")
        wait_until(lambda: b"from-parent" in proxy.requests[0])
        publish_in_a_forked_child(publisher, "from-child")
        proxy.inject(Fault.RESET)

    assert inbox.take_ids() == ["from-child", "from-parent"]


@contextlib.contextmanager
def interrupted_after(seconds):
    """Raise KeyboardInterrupt in the block, through the handler that Python uses for Ctrl-C."""
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def test_ctrl_c_in_a_stalled_write_is_not_retried_and_leaves_no_half_frame(proxy, inbox, connected_publisher):
    publisher = connected_publisher()
    proxy.inject(Fault.STALL)

    with within(1), pytest.raises(KeyboardInterrupt), interrupted_after(1):
        publisher.publish_event("slot.filled", "x" * 8_000_000)
    assert proxy.accepted == 1
    with within(PATIENT / 4):  # On the old connection it would wait for half the cap.
        publisher.publish_event("slot.filled", {}, "next")

    assert inbox.take_ids() == ["next"]


# Python closes a socket itself, with this warning, if the interrupt comes before anything holds it.
@pytest.mark.filterwarnings("ignore:unclosed <socket:ResourceWarning")
def test_ctrl_c_at_any_moment_leaves_the_publisher_usable(broker, inbox, new_publisher):
    publisher = new_publisher(broker.url)
    chance, numbers, confirmed = random.Random(7), itertools.count(), set()

    def publish_one():
        number = next(numbers)
        confirmed.add((publisher.publish_event("slot.filled", number), number))

    for _ in range(200):
        with contextlib.suppress(KeyboardInterrupt), interrupted_after(chance.uniform(0.0001, 0.005)):
            for _ in range(100):
                publish_one()
        if chance.random() < 0.5:  # Otherwise the next interrupt falls into the handshake.
            publish_one()

    assert publisher.reconnects > 0
    assert confirmed <= {(properties.message_id, json.loads(body)) for _, properties, body in inbox.take()}


def test_program_without_logging_sees_the_reconnect_and_nothing_from_pika(broker, proxy):
    proxy.inject(Fault.RESET, new_too=True, after_bytes=1)
    program = f"""
import contextlib
from replay_assets.messaging import RabbitMQPublisher, TransportUnavailableError
with contextlib.suppress(TransportUnavailableError):
    RabbitMQPublisher({broker.url_at(proxy.port)!r}).publish_event("slot.filled", 1)
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=PATIENT)

    [line] = ended.stderr.splitlines()
    assert line.startswith("Reconnecting to")


def test_import_brings_in_neither_dagster_nor_pandas():
    program = "import sys, replay_assets.messaging; print(*sys.modules)"

    modules = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())

    assert modules & {"pika", "dagster", "pandas", "numpy"} == {"pika"}
