import contextlib
import socket

LOOPBACK = "127.0.0.1"


def free_ports(count):
    """Return distinct loopback ports that were free a moment ago."""
    with contextlib.ExitStack() as held:
        return [held.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)]
