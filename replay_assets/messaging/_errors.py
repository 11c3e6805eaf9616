"""What a publish raises, and the faults behind it."""

from collections.abc import Iterable

from pika.adapters.utils.connection_workflow import AMQPConnectionWorkflowFailed, AMQPConnectorPhaseErrorBase
from pika.exceptions import AMQPError, StreamLostError

# What the network or the broker can cause. Timeouts, DNS and TLS failures are all OSErrors.
TRANSPORT_FAULTS = (OSError, AMQPError)


class TransportUnavailableError(Exception):
    """The broker did not confirm every event, even after the retry.

    ``unconfirmed`` lists their message ids in the order given. They may have arrived all the same.
    Every other event of the batch was confirmed and routed.
    """

    def __init__(self, message: str, unconfirmed: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.unconfirmed = list(unconfirmed)


class UnroutableEventError(TransportUnavailableError):
    """The broker works, but no queue is bound for the events in ``unconfirmed``."""


class NackedError(AMQPError):
    """The broker answered an event with ``basic.nack``."""


class ReturnedError(AMQPError):
    """The broker answered an event with ``basic.return``."""


def fault_behind(reason: BaseException) -> BaseException:
    """Unwrap pika's reason for a closed connection, and return one of ``TRANSPORT_FAULTS``."""
    match reason:
        case AMQPError(args=(AMQPConnectionWorkflowFailed() as inner,)) | AMQPConnectorPhaseErrorBase(exception=inner):
            return fault_behind(inner)
        case AMQPConnectionWorkflowFailed():
            return fault_behind(reason.exceptions[-1])
    if isinstance(reason, TRANSPORT_FAULTS) and not isinstance(reason, StreamLostError):
        return reason
    fault = ConnectionError(str(reason))
    fault.__cause__ = reason
    return fault


def describe(fault: BaseException) -> str:
    return f"{type(fault).__name__}: {fault}".removesuffix(": ")
