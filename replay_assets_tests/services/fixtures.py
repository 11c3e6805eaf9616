import pytest

from replay_assets_tests.services.broker import Broker


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """One RabbitMQ for the whole run. A test that stops it must start it again: see ``Broker.stopped``."""
    with Broker(tmp_path_factory.mktemp("rabbitmq")) as node:
        yield node
