"""The network works, but the broker says no."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

from replay_assets.messaging import TransportUnavailableError, UnroutableEventError
from replay_assets_tests.messaging.support import RECOVERY_CAP, SHORT_CAP, batch, publish_patiently, wait_until, within
from replay_assets_tests.services.faultproxy import Fault
from replay_assets_tests.services.names import HOST, hanging_dns, resolving

HEARTBEAT_FRAME = b"\x08\0\0\0\0\0\0\xce"


def test_unroutable_event_is_an_error(inbox, new_publisher):
    with pytest.raises(UnroutableEventError, match=r"routing key 'nobody\.listens'") as raised:
        new_publisher().publish_event("nobody.listens", {}, "stray")

    assert isinstance(raised.value, TransportUnavailableError)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.unconfirmed, str(copy)) == (["stray"], str(raised.value))


def test_nack_is_an_error_that_names_the_rejected_events(missing_inbox, new_publisher):
    missing_inbox.create({"x-max-length": 3, "x-overflow": "reject-publish"})

    with pytest.raises(TransportUnavailableError, match="rejected 2 event") as raised:
        new_publisher().publish_events(batch(5))

    assert not isinstance(raised.value, UnroutableEventError)
    assert raised.value.unconfirmed == ["id-3", "id-4"]
    assert missing_inbox.take_ids() == ["id-0", "id-1", "id-2"]


@pytest.mark.parametrize(("routing_key", "reason"), [("slot.filled", "rejected"), ("stray", "no queue")])
def test_refused_event_is_sent_twice_and_no_more(routing_key, reason, proxy, missing_inbox, new_publisher):
    missing_inbox.create({"x-max-length": 0, "x-overflow": "reject-publish"})

    with pytest.raises(TransportUnavailableError, match=reason):
        new_publisher().publish_event(routing_key, {}, "refused")

    assert [requests.count(b"refused") for requests in proxy.requests] == [1, 1]


def test_late_refusal_earns_the_retry_no_extra_time(proxy, connected_publisher):
    cap = 3.5
    with resolving(lambda: [proxy.port]):
        publisher = connected_publisher(f"amqp://{HOST}", timeout=cap)
    proxy.inject(Fault.THROTTLE)

    with hanging_dns(), within(cap), pytest.raises(TransportUnavailableError):
        publisher.publish_event("nobody.listens", "x" * 2_000_000)


def test_event_above_the_brokers_size_limit_fails_with_its_reason(broker, inbox, new_publisher):
    publisher = new_publisher(broker.url)

    with pytest.raises(TransportUnavailableError, match="larger than"):
        publisher.publish_event("slot.filled", "x" * 17 * 2**20)
    publisher.publish_event("slot.filled", {}, "small")

    assert inbox.take_ids() == ["small"]


def test_unknown_vhost_fails_with_the_brokers_reason(broker, new_publisher):
    with pytest.raises(TransportUnavailableError, match="vhost elsewhere not found"):
        new_publisher(broker.url.replace("%2F", "elsewhere")).publish_event("slot.filled", {})


def test_memory_alarm_raises_within_the_cap_and_piles_up_no_connections(broker, proxy, inbox, connected_publisher):
    publisher = connected_publisher(timeout=SHORT_CAP)

    with broker.memory_alarm():
        wait_until(lambda: is_stopped_by_the_alarm(publisher))
        connections = proxy.accepted
        for _ in range(3):
            with within(SHORT_CAP):
                assert is_stopped_by_the_alarm(publisher)
        assert proxy.accepted == connections

    publish_patiently(publisher, "after")
    assert "after" in inbox.take_ids()


def test_publish_outlasts_an_alarm_of_several_heartbeats(broker, proxy, inbox, new_publisher):
    publisher = new_publisher(broker.url_at(proxy.port) + "?heartbeat=2")

    with ThreadPoolExecutor() as pool:
        with broker.memory_alarm():
            waiting = pool.submit(publisher.publish_event, "slot.filled", {}, "held")
            wait_until(lambda: proxy.requests and proxy.requests[0].count(HEARTBEAT_FRAME) >= 2)
        assert waiting.result() == "held"

    assert (inbox.take_ids(), publisher.reconnects) == (["held"], 0)


def test_blocked_connection_is_given_up_when_its_heartbeats_stop(broker, proxy, inbox, new_publisher):
    publisher = new_publisher(broker.url_at(proxy.port) + "?heartbeat=1", timeout=SHORT_CAP)
    with broker.memory_alarm():
        wait_until(lambda: is_stopped_by_the_alarm(publisher))
        proxy.inject(Fault.SILENCE)

    with within(3 * RECOVERY_CAP):
        publish_patiently(publisher, "after")

    assert "after" in inbox.take_ids()


def is_stopped_by_the_alarm(publisher):
    try:
        publisher.publish_event("slot.filled", {})
    except TransportUnavailableError as error:
        return "low on memory" in str(error)
    return False
