import contextlib

import pytest

from replay_assets.messaging import RabbitMQPublisher
from replay_assets_tests.messaging.inbox import Inbox
from replay_assets_tests.messaging.support import PATIENT, publish_patiently
from replay_assets_tests.services.faultproxy import FaultProxy


@pytest.fixture
def missing_inbox(broker):
    """Names for an exchange and a queue that do not exist yet."""
    inbox = Inbox(broker)
    yield inbox
    inbox.delete()


@pytest.fixture
def inbox(missing_inbox):
    missing_inbox.create()
    return missing_inbox


@pytest.fixture
def proxy(broker):
    with FaultProxy(broker.port) as proxy:
        yield proxy


@pytest.fixture
def new_publisher(broker, proxy, missing_inbox):
    """Makes publishers to the test's exchange, by default through the proxy."""
    with contextlib.ExitStack() as publishers:

        def make(url=None, timeout=PATIENT, **options):
            url = url or broker.url_at(proxy.port)
            return publishers.enter_context(RabbitMQPublisher(url, missing_inbox.exchange, timeout, **options))

        yield make


@pytest.fixture
def connected_publisher(new_publisher, inbox):
    """Makes publishers that hold a healthy connection, with the inbox empty."""

    def make(*arguments, **options):
        publisher = new_publisher(*arguments, **options)
        publish_patiently(publisher, "warm-up")
        inbox.take()
        return publisher

    return make
