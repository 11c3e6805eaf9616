"""DNS, and hosts with several addresses. Every name resolves to loopback ports that the test owns."""

import socket
import subprocess
import sys
import threading

import pytest

from replay_assets.messaging import TransportUnavailableError
from replay_assets_tests.messaging.support import PATIENT, RECOVERY_CAP, SHORT_CAP, publish_patiently, within
from replay_assets_tests.services.faultproxy import Fault
from replay_assets_tests.services.names import HOST, hanging_dns, resolving
from replay_assets_tests.services.ports import LOOPBACK

URL = f"amqp://{HOST}"


@pytest.fixture
def refusing_port():
    with socket.socket() as not_listening:
        not_listening.bind((LOOPBACK, 0))
        yield not_listening.getsockname()[1]


def test_hanging_dns_raises_within_the_cap_and_piles_up_no_threads(broker, inbox, new_publisher):
    publisher = new_publisher(URL, timeout=SHORT_CAP)

    with hanging_dns():
        for _ in range(3):
            with within(SHORT_CAP), pytest.raises(TransportUnavailableError, match="DNS"):
                publisher.publish_event("slot.filled", {})
        assert sum(thread.name == "publisher-dns" for thread in threading.enumerate()) <= 4
    with resolving(lambda: [broker.port]):
        publish_patiently(publisher, "resolved")

    assert "resolved" in inbox.take_ids()


def test_hanging_dns_does_not_delay_the_programs_exit():
    program = f"""
import socket, threading
from replay_assets.messaging import RabbitMQPublisher
socket.getaddrinfo = lambda *arguments, **options: threading.Event().wait()
RabbitMQPublisher({URL!r}, timeout=0.2).publish_event("slot.filled", 1)
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=PATIENT)

    assert "TransportUnavailableError" in ended.stderr


def test_unknown_host_is_a_transport_error(new_publisher):
    def not_found():
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    with resolving(not_found), pytest.raises(TransportUnavailableError) as raised:
        new_publisher(URL).publish_event("slot.filled", {})

    assert isinstance(raised.value.__cause__, socket.gaierror)


def test_unanswered_tcp_connect_raises_within_the_cap(broker, new_publisher):
    # The first client fills the backlog, so the kernel drops the publisher's SYN.
    with socket.create_server((LOOPBACK, 0), backlog=0) as full, socket.create_connection(full.getsockname()):
        publisher = new_publisher(broker.url_at(full.getsockname()[1]), timeout=SHORT_CAP)
        with within(SHORT_CAP), pytest.raises(TransportUnavailableError):
            publisher.publish_event("slot.filled", {})


def test_refusing_and_silent_addresses_are_passed_over_and_then_tried_last(
    broker, proxy, refusing_port, inbox, new_publisher
):
    proxy.inject(Fault.SILENCE, new_too=True)
    publisher = new_publisher(URL, timeout=2 * RECOVERY_CAP)

    with resolving(lambda: [refusing_port, proxy.port, broker.port]):
        publisher.publish_event("slot.filled", {}, "first")
        publisher.close()
        publisher.publish_event("slot.filled", {}, "second")

    assert (inbox.take_ids(), proxy.accepted) == (["first", "second"], 1)


def test_error_gives_the_reason_of_every_address(broker, refusing_port, new_publisher):
    with resolving(lambda: [broker.port, refusing_port]), pytest.raises(TransportUnavailableError) as raised:
        new_publisher(f"amqp://guest:wrong@{HOST}").publish_event("slot.filled", {})

    assert "ACCESS_REFUSED" in str(raised.value)
    assert "ConnectionRefusedError" in str(raised.value)
