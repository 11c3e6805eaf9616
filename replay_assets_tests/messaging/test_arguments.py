"""The caller's errors, which are raised before anything is sent."""

import functools
import math

import pytest

from replay_assets.messaging import RabbitMQPublisher

BAD_EVENTS = {
    "NaN": (("slot.filled", {"price": math.nan}), ValueError),
    "infinity": (("slot.filled", [math.inf]), ValueError),
    "set": (("slot.filled", {1}), TypeError),
    "lone surrogate": (("slot.filled", "\udcff"), ValueError),
    "deep nesting": (("slot.filled", functools.reduce(lambda inner, _: [inner], range(100_000), [])), ValueError),
    "long routing key": (("é" * 128, {}), ValueError),
    "routing key in bytes": ((b"slot.filled", {}), TypeError),
    "long id": (("slot.filled", {}, "i" * 256), ValueError),
    "empty id": (("slot.filled", {}, ""), ValueError),
    "numeric id": (("slot.filled", {}, 7), TypeError),
}
BAD_ITEMS = {
    "repeated id": (("slot.filled", {}, "first"), ValueError),
    "string of two": ("ab", TypeError),
    "no payload": (("slot.filled",), TypeError),
}


@pytest.mark.parametrize(("event", "error"), BAD_EVENTS.values(), ids=BAD_EVENTS)
def test_bad_event_is_raised_before_connecting(event, error, proxy, new_publisher):
    with pytest.raises(error):
        new_publisher().publish_event(*event)

    assert proxy.accepted == 0


@pytest.mark.parametrize(("item", "error"), (BAD_EVENTS | BAD_ITEMS).values(), ids=BAD_EVENTS | BAD_ITEMS)
def test_one_bad_item_stops_the_whole_batch(item, error, proxy, new_publisher):
    with pytest.raises(error, match="At index 1 of the batch"):
        new_publisher().publish_events([("slot.filled", {}, "first"), item])

    assert proxy.accepted == 0


def test_names_of_the_greatest_length_are_delivered(inbox, new_publisher):
    routing_key, message_id = "slot." + "é" * 125, "i" * 255

    new_publisher().publish_event(routing_key, {}, message_id)

    [(method, properties, _)] = inbox.take()
    assert (method.routing_key, properties.message_id) == (routing_key, message_id)


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        *(("timeout", seconds) for seconds in (0, -1, math.nan, math.inf)),
        *((name, "n" * 256) for name in ("exchange", "queue", "binding_key")),
        ("exchange", ""),
        ("queue", ""),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bad_setting_is_refused_at_once(setting, value):
    with pytest.raises(ValueError, match=setting):
        RabbitMQPublisher("amqp://localhost", **{setting: value})


@pytest.mark.parametrize(
    ("url", "understood"),
    [
        ("amqp://localhost", "amqp://localhost:5672/%2F"),
        ("AMQPS://user:password@localhost/\n", "amqps://localhost:5671/%2F"),
        ("amqp://user@[::1]:5000/a%2Fb?heartbeat=0", "amqp://[::1]:5000/a%2Fb"),
    ],
)
def test_repr_shows_the_url_with_its_defaults(url, understood):
    assert repr(RabbitMQPublisher(url)) == f"<RabbitMQPublisher {understood} exchange='trex.events' timeout=5.0>"
