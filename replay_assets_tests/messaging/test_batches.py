import json
import time

import pytest

from replay_assets.messaging import TransportUnavailableError, UnroutableEventError
from replay_assets_tests.messaging.support import RECOVERY_CAP, SHORT_CAP, batch, ids_of, within
from replay_assets_tests.services.faultproxy import Fault, FaultProxy
from replay_assets_tests.services.names import HOST, resolving


def test_batch_arrives_once_and_in_order(inbox, new_publisher):
    items = (
        ("slot.filled", number) if number % 2 else ("slot.filled", number, f"id-{number}") for number in range(2500)
    )

    ids = new_publisher().publish_events(items)

    assert ids[::2] == [f"id-{number}" for number in range(0, 2500, 2)]
    arrived = [(properties.message_id, json.loads(body)) for _, properties, body in inbox.take()]
    assert arrived == list(zip(ids, range(2500), strict=True))


def test_empty_batch_does_not_connect(proxy, new_publisher):
    assert (new_publisher().publish_events([]), proxy.accepted) == ([], 0)


def test_reset_in_the_middle_of_a_batch_resends_only_the_unconfirmed(proxy, inbox, connected_publisher):
    publisher = connected_publisher()
    events = batch(6000)
    proxy.inject(Fault.RESET, after_bytes=400_000)

    publisher.publish_events(events)

    arrived = inbox.take_ids()
    assert set(arrived) == set(ids_of(events))
    assert len(arrived) <= len(events) + 1000
    assert publisher.reconnects == 1


def test_batch_that_makes_progress_survives_many_resets(proxy, inbox, connected_publisher):
    publisher = connected_publisher()
    events = batch(10_000)
    proxy.inject(Fault.RESET, new_too=True, after_bytes=300_000)

    publisher.publish_events(events)

    assert set(inbox.take_ids()) == set(ids_of(events))
    assert publisher.reconnects >= 3


def test_retry_that_goes_silent_after_progress_has_time_for_its_own_retry(proxy, inbox, connected_publisher):
    publisher = connected_publisher(timeout=RECOVERY_CAP)
    events = batch(6000)
    proxy.inject(Fault.SILENCE, new_too=True, after_bytes=250_000)

    publisher.publish_events(events)

    assert set(inbox.take_ids()) == set(ids_of(events))
    assert publisher.reconnects >= 2


def test_failed_batch_names_its_unconfirmed_events_in_order(broker, proxy, inbox, connected_publisher):
    with resolving(lambda: [proxy.port]):
        publisher = connected_publisher(f"amqp://{HOST}")
    events = batch(10_000)
    proxy.inject(Fault.RESET, after_bytes=300_000)

    with FaultProxy(broker.port) as dead_end, resolving(lambda: [dead_end.port]):
        dead_end.inject(Fault.RESET, new_too=True)
        with pytest.raises(TransportUnavailableError) as raised:
            publisher.publish_events(events)

    assert publisher.reconnects == 1
    unconfirmed = set(raised.value.unconfirmed)
    assert 0 < len(unconfirmed) < len(events)
    assert raised.value.unconfirmed == [message_id for message_id in ids_of(events) if message_id in unconfirmed]
    assert set(ids_of(events)) - unconfirmed <= set(inbox.take_ids())


def test_unroutable_events_do_not_hold_back_the_rest_of_a_batch(inbox, new_publisher):
    events = [("slot.filled" if number % 3 else "stray", {}, f"id-{number}") for number in range(3000)]

    with pytest.raises(UnroutableEventError) as raised:
        new_publisher().publish_events(events)

    assert raised.value.unconfirmed == ids_of(events[::3])
    assert inbox.take_ids() == ids_of(event for event in events if event[0] != "stray")


def test_batch_that_makes_progress_may_outlast_the_cap(proxy, inbox, new_publisher):
    publisher = new_publisher(timeout=RECOVERY_CAP)
    events = [("slot.filled", "x" * 50_000, f"id-{number}") for number in range(100)]
    proxy.inject(Fault.THROTTLE, new_too=True)

    began = time.monotonic()
    publisher.publish_events(events)

    assert time.monotonic() - began > RECOVERY_CAP
    assert set(inbox.take_ids()) == set(ids_of(events))


def test_batch_without_progress_ends_within_the_cap(proxy, connected_publisher):
    publisher = connected_publisher(timeout=SHORT_CAP)
    events = batch(5000)
    proxy.inject(Fault.STALL, new_too=True)

    with within(SHORT_CAP), pytest.raises(TransportUnavailableError) as raised:
        publisher.publish_events(events)

    assert raised.value.unconfirmed == ids_of(events)
