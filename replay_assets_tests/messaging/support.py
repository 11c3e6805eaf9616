"""Timing and test data that the publisher's tests share."""

import contextlib
import time

from replay_assets.messaging import TransportUnavailableError

# For calls that must succeed at once: no machine is this slow.
PATIENT = 60.0
# For calls that sit out a fault for half the cap, and must succeed in the other half.
RECOVERY_CAP = 3.0
# For calls that must fail. The benchmark measures the overshoot; the tests only rule out a hang or a multiple.
SHORT_CAP = 0.6
SLACK = 1.0


def batch(size, prefix="id"):
    return [("slot.filled", {"slot": number}, f"{prefix}-{number}") for number in range(size)]


def ids_of(events):
    return [message_id for _, _, message_id in events]


@contextlib.contextmanager
def within(cap):
    began = time.monotonic()
    yield
    assert time.monotonic() - began < cap + SLACK


def wait_until(condition):
    give_up = time.monotonic() + PATIENT
    while not condition():
        assert time.monotonic() < give_up, "the condition never came true"
        time.sleep(0.01)


def publish_patiently(publisher, message_id):
    """Under a short cap, a loaded machine may need several calls even though nothing is wrong."""

    def is_confirmed():
        with contextlib.suppress(TransportUnavailableError):
            return publisher.publish_event("slot.filled", {}, message_id)

    wait_until(is_confirmed)


def causes_of(error):
    """The error and everything chained to it, whether a traceback would show it or not."""
    if error is None:
        return []
    linked = {error.__cause__, error.__context__, *getattr(error, "exceptions", ())}
    return [error, *(cause for link in linked for cause in causes_of(link))]
