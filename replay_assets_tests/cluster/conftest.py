import os
import secrets
import socket
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec

import dagster as dg
import pytest

from replay_assets.cli import main
from replay_assets_tests.cluster.deployment import Deployment
from replay_assets_tests.cluster.machines import Machine
from replay_assets_tests.services.ports import LOOPBACK, free_ports
from replay_assets_tests.services.postgres import Postgres

_KINDS = {"monday": "mid-batch", "tuesday": "decimal-prices", "wednesday": "crash-loop"}


@pytest.fixture(scope="package", autouse=True)
def _cluster_extra():
    if os.environ.get("CI") != "true" and not (find_spec("dagster_celery") and find_spec("dagster_postgres")):
        pytest.skip("the cluster extra is not installed")


@pytest.fixture(scope="package")
def local(tmp_path_factory):
    """A folder of incidents, each analysed by `replay-assets run`."""
    root = tmp_path_factory.mktemp("local")
    for name, kind in _KINDS.items():
        assert main(["generate", str(root / name), "--kind", kind, "--signals", "2000"]) == 0
        assert main(["run", str(root / name)]) == 0
    return root


@pytest.fixture(scope="package")
def cluster(tmp_path_factory, broker):
    """A head and two workers, over an empty folder of incidents."""
    root = tmp_path_factory.mktemp("cluster")
    (root / "incidents").mkdir()
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres())
        broker_password = stack.enter_context(_broker_account(broker, "cluster"))
        (ui_port,) = free_ports(1)
        variables = {
            "REPLAY_INCIDENTS": str(root / "incidents"),
            "REPLAY_CLUSTER_DATABASE_URL": postgres.url,
            "REPLAY_CLUSTER_BROKER_URL": f"amqp://cluster:{broker_password}@{LOOPBACK}:{broker.port}/cluster",
            "DAGSTER_WEBSERVER_PORT": str(ui_port),
            # Or the daily schedule would add runs to a test that spans its hour.
            "REPLAY_SCHEDULE_LOOKBACK_DAYS": "0",
        }
        head = stack.enter_context(Machine("head", root / "head", variables))
        workers = [stack.enter_context(Machine("worker", root / f"worker-{n}", variables)) for n in (1, 2)]
        head.run("dagster instance migrate")
        head.start("dagster-daemon")
        head.start("dagster-webserver")
        for worker in workers:
            worker.start("celery --app")
        settings = {"storage": {"postgres": {"postgres_url": postgres.url}}, "telemetry": {"enabled": False}}
        observer = tmp_path_factory.mktemp("observer")
        instance = stack.enter_context(dg.DagsterInstance.local_temp(str(observer), overrides=settings))
        cluster = Deployment(root / "incidents", head, workers, instance, postgres, broker_password)
        cluster.wait_for("the workers", lambda: all(" ready." in worker.log.read_text() for worker in workers))
        cluster.wait_for("the UI", lambda: _is_listening(ui_port))
        yield cluster


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextmanager
def _broker_account(broker, name):
    """A user and a virtual host, with a password that can be searched for."""
    password = secrets.token_hex(12)
    broker.ctl("add_vhost", name)
    broker.ctl("add_user", name, password)
    broker.ctl("set_permissions", "--vhost", name, name, ".*", ".*", ".*")
    yield password
    broker.ctl("delete_vhost", name)
    broker.ctl("delete_user", name)
