"""The caller's arguments, checked and serialized before anything is sent."""

import json
import uuid
from collections.abc import Iterable
from typing import NamedTuple

BatchItem = tuple[str, object] | tuple[str, object, str | None]

_MAX_NAME_BYTES = 255  # an AMQP short string
_JSON = json.JSONEncoder(allow_nan=False, ensure_ascii=False, separators=(",", ":"))


class Event(NamedTuple):
    routing_key: str
    body: bytes
    message_id: str


def checked_name(what: str, name: object, *, may_be_empty: bool = False) -> str:
    if not isinstance(name, str):
        raise TypeError(f"{what} must be a str, not {type(name).__name__}")
    if not name and not may_be_empty:
        raise ValueError(f"{what} must not be empty")
    if (size := len(name.encode())) > _MAX_NAME_BYTES:
        raise ValueError(f"{what} has {size} bytes, and AMQP allows {_MAX_NAME_BYTES}")
    return name


def encode_event(routing_key: str, payload: object, message_id: str | None = None) -> Event:
    try:
        body = _JSON.encode(payload).encode()
    except RecursionError:
        raise ValueError("payload is nested too deeply for JSON") from None
    return Event(
        checked_name("routing_key", routing_key, may_be_empty=True),
        body,
        str(uuid.uuid4()) if message_id is None else checked_name("message_id", message_id),
    )


def encode_batch(items: Iterable[BatchItem]) -> list[Event]:
    events: dict[str, Event] = {}
    for index, item in enumerate(items):
        try:
            if not isinstance(item, tuple | list) or len(item) not in (2, 3):
                raise TypeError("an event is (routing_key, payload) or (routing_key, payload, message_id)")
            event = encode_event(*item)
            if event.message_id in events:
                raise ValueError(f"message_id {event.message_id!r} is repeated, so consumers would drop an event")
        except (TypeError, ValueError) as error:
            error.add_note(f"At index {index} of the batch. Nothing was sent.")
            raise
        events[event.message_id] = event
    return list(events.values())
