"""The publisher's six promises."""

import json
import threading
import time

import pika
import pytest

from replay_assets.messaging import RabbitMQPublisher, TransportUnavailableError
from replay_assets_tests.messaging.inbox import channel_to
from replay_assets_tests.messaging.support import PATIENT, SLACK, wait_until
from replay_assets_tests.services.faultproxy import Fault


def test_event_after_idling_past_the_heartbeat_is_delivered(broker, proxy, inbox, connected_publisher, caplog):
    publisher = connected_publisher(broker.url_at(proxy.port) + "?heartbeat=1")
    wait_until(lambda: proxy.open_connections == 0)

    publisher.publish_event("slot.filled", {"slot": 3}, "after-idle")

    assert inbox.take_ids() == ["after-idle"]
    assert publisher.reconnects == 1
    [reconnect] = [record for record in caplog.records if record.name == "replay_assets.messaging"]
    assert reconnect.levelname == "WARNING"
    assert reconnect.getMessage().startswith(f"Reconnecting to amqp://127.0.0.1:{proxy.port}/%2F after Connection")


def test_error_is_raised_only_after_both_attempts_fail(proxy, connected_publisher):
    publisher = connected_publisher()
    proxy.inject(Fault.RESET, new_too=True, after_bytes=10_000)

    with pytest.raises(TransportUnavailableError) as raised:
        publisher.publish_event("slot.filled", "x" * 1_000_000, "doomed")

    assert [requests.count(b"doomed") for requests in proxy.requests] == [1, 1]
    assert raised.value.unconfirmed == ["doomed"]
    assert isinstance(raised.value.__cause__, ConnectionError)
    assert publisher.reconnects == 1


def test_timeout_caps_the_whole_call_and_not_each_attempt(proxy, connected_publisher):
    cap = 3.0
    publisher = connected_publisher(timeout=cap)
    proxy.inject(Fault.SILENCE, new_too=True)

    began = time.monotonic()
    with pytest.raises(TransportUnavailableError) as raised:
        publisher.publish_event("slot.filled", {})

    assert cap <= time.monotonic() - began < cap + SLACK
    assert isinstance(raised.value.__cause__, TimeoutError)


def test_healthy_path_is_one_connection_and_one_publish_of_persistent_json(broker, proxy, inbox):
    with channel_to(broker) as channel:
        channel.exchange_declare("trex.events", "topic", durable=True)
        channel.queue_bind(inbox.queue, "trex.events", "slot.#")
    payloads = [{"slot": 3, "venue": "Börse"}, [1.5, None]]

    with RabbitMQPublisher(broker.url_at(proxy.port), timeout=PATIENT) as publisher:
        assert proxy.accepted == 0
        ids = [publisher.publish_event("slot.filled", payload) for payload in payloads]

    [requests] = proxy.requests
    assert [requests.count(message_id.encode()) for message_id in ids] == [1, 1]
    assert publisher.reconnects == 0
    for (method, properties, body), message_id, payload in zip(inbox.take(), ids, payloads, strict=True):
        assert (method.exchange, method.routing_key) == ("trex.events", "slot.filled")
        assert (properties.content_type, properties.delivery_mode) == ("application/json", 2)
        assert (properties.message_id, json.loads(body)) == (message_id, payload)


def test_consumers_and_rpc_notice_nothing_of_forced_reconnects(broker, proxy, inbox, connected_publisher):
    publisher = connected_publisher()
    rounds = 20
    consumed = {"intent": [], "slots": []}

    def answer(channel, method, properties, body):
        channel.basic_publish("", properties.reply_to, body.upper())

    def publish_through_resets():
        for number in range(rounds):
            proxy.inject(Fault.RESET)
            publisher.publish_event("slot.filled", {}, f"id-{number}")

    with channel_to(broker) as server, channel_to(broker) as client:
        for queue in ("intent", "slots", "control"):
            server.queue_declare(queue, exclusive=True)
        server.queue_bind("slots", inbox.exchange, "slot.#")
        server.basic_consume("intent", lambda *message: consumed["intent"].append(message[3]), auto_ack=True)
        server.basic_consume("slots", lambda *message: consumed["slots"].append(message[2].message_id), auto_ack=True)
        server.basic_consume("control", answer, auto_ack=True)
        reply_queue = client.queue_declare("", exclusive=True).method.queue
        replies = []
        client.basic_consume(reply_queue, lambda *message: replies.append(message[3]), auto_ack=True)

        def have_arrived(messages, count):
            server.connection.process_data_events()
            client.connection.process_data_events()
            return len(messages) >= count

        bindings = broker.ctl("list_bindings")
        publishing = threading.Thread(target=publish_through_resets)
        publishing.start()
        for number in range(rounds):
            client.basic_publish("", "intent", b"%d" % number)
            client.basic_publish("", "control", b"ping %d" % number, pika.BasicProperties(reply_to=reply_queue))
            wait_until(lambda count=number + 1: have_arrived(replies, count))
        publishing.join()
        wait_until(lambda: all(have_arrived(messages, rounds) for messages in consumed.values()))
        assert sorted(broker.ctl("list_bindings").splitlines()) == sorted(bindings.splitlines())

    assert publisher.reconnects == rounds
    assert replies == [b"PING %d" % number for number in range(rounds)]
    assert consumed["intent"] == [b"%d" % number for number in range(rounds)]
    assert consumed["slots"] == [f"id-{number}" for number in range(rounds)]


def test_next_event_after_a_broker_restart_is_delivered(broker, missing_inbox, new_publisher):
    idle, unlucky = (new_publisher(broker.url, queue=missing_inbox.queue) for _ in range(2))
    idle.publish_event("slot.filled", {}, "before")

    with broker.stopped(), pytest.raises(TransportUnavailableError, match="ConnectionRefusedError"):
        unlucky.publish_event("slot.filled", {}, "during")
    idle.publish_event("slot.filled", {}, "after")
    unlucky.publish_event("slot.filled", {}, "during")

    assert missing_inbox.take_ids() == ["before", "after", "during"]
    assert idle.reconnects == 1
