"""A stand-in for DNS that knows one name, and answers it with loopback ports."""

import contextlib
import socket
import threading
from unittest import mock

from replay_assets_tests.services.ports import LOOPBACK

HOST = "broker.invalid"


def resolving(ports):
    """While this is entered, ``HOST`` has one address for each of ``ports()``."""
    real = socket.getaddrinfo

    def getaddrinfo(host, *arguments, **options):
        if host != HOST:
            return real(host, *arguments, **options)
        return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (LOOPBACK, port)) for port in ports()]

    return mock.patch("socket.getaddrinfo", getaddrinfo)


@contextlib.contextmanager
def hanging_dns():
    released = threading.Event()

    def hang():
        released.wait()
        raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")

    try:
        with resolving(hang):
            yield
    finally:
        released.set()
