"""Starting the Dagster UI and daemon over a folder of incidents."""

import json
import os
import shutil
import socket
import tempfile
from pathlib import Path

import filelock

from replay_assets import settings
from replay_assets.errors import UsageError
from replay_assets.evidence.layout import REQUIRED_FILES, locate
from replay_assets.orchestration.servers import Servers
from replay_assets.samples import SAMPLE_NAME, write_sample

_HOST = "127.0.0.1"


def serve(root: Path | None, port: int) -> None:
    """Returns on Ctrl-C."""
    root = (root or Path(os.environ.get(settings.INCIDENTS) or "incidents")).absolute()
    if any(locate(root, name) for name in REQUIRED_FILES):
        raise UsageError(f"{root} is one incident; name the folder that holds it")
    _require_free(port)
    home = root / ".dagster"
    home.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(home / "ui.lock", blocking=False):
            if not any(root.glob("[!.]*")):
                write_sample(root / SAMPLE_NAME)
            if not (home / "dagster.yaml").exists():
                shutil.copyfile(Path(__file__).with_name("dagster.yaml"), home / "dagster.yaml")
            _prepare_instance(home)
            _run_servers(root, home, port)
    except filelock.Timeout:
        raise UsageError(f"a UI is already running over {root}") from None


def _run_servers(root: Path, home: Path, port: int) -> None:
    """The three processes of `dagster dev`, without the two more that it starts before them."""
    environment = {"DAGSTER_HOME": str(home), settings.INCIDENTS: str(root)}
    # A private folder, whose path is also short enough for a socket.
    with tempfile.TemporaryDirectory() as private, Servers(home / "ui.log", environment) as servers:
        print(f"Watching {root}\nServer log: {servers.log}", flush=True)
        code, workspace = f"{private}/code", f"{private}/workspace.yaml"
        location = {"grpc_server": {"socket": code, "location_name": "replay_assets"}}
        Path(workspace).write_text(json.dumps({"load_from": [location]}))
        servers.start("dagster", "api", "grpc", "--module-name", "replay_assets.definitions", "--socket", code)
        servers.wait_until(Path(code).exists)
        servers.start("dagster._daemon", "run", "--workspace", workspace)
        servers.start("dagster_webserver", "--workspace", workspace, "--host", _HOST, "--port", str(port))
        servers.wait_until(lambda: _is_listening(port))
        print(f"Open http://{_HOST}:{port}/asset-groups (Ctrl-C stops it)", flush=True)
        servers.wait_until(lambda: False)


def _prepare_instance(home: Path) -> None:
    """Create its database before the servers race to, and fail the runs that the last stop cut short.

    Left as they are, those would hold their places in the queue for ever. Failed, they are retried.
    """
    import dagster as dg

    with dg.DagsterInstance.from_config(str(home)) as instance:
        statuses = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
        for run in instance.get_runs(dg.RunsFilter(statuses=statuses)):
            instance.report_run_failed(run, "The UI was stopped during this run.")


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _require_free(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise UsageError(f"port {port} cannot be used ({error}); choose another with --port") from None
