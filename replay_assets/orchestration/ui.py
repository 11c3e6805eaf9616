"""Starting the Dagster UI and daemon over a folder of incidents, and ending all that they start."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import filelock

from replay_assets import settings
from replay_assets.errors import UsageError
from replay_assets.evidence.layout import REQUIRED_FILES, locate
from replay_assets.samples import SAMPLE_NAME, write_sample

_HOST = "127.0.0.1"
_GRACE_SECONDS = 8
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_WORKSPACE = "load_from: [{python_module: {module_name: replay_assets.definitions, location_name: replay_assets}}]\n"


def serve(root: Path | None, port: int) -> int:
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
            if (home / "dagster.yaml").exists():
                _fail_abandoned_runs(home)
            else:
                shutil.copyfile(Path(__file__).with_name("dagster.yaml"), home / "dagster.yaml")
            return _supervise(root, home, port)
    except filelock.Timeout:
        raise UsageError(f"a UI is already running over {root}") from None


def _supervise(root: Path, home: Path, port: int) -> int:
    command = [sys.executable, "-m", "dagster", "dev", "--host", _HOST, "--port", str(port)]
    (home / "workspace.yaml").write_text(_WORKSPACE)
    environment = os.environ | {"DAGSTER_HOME": str(home), settings.INCIDENTS: str(root)}
    # Also where a script started us with SIGINT ignored, which the servers would inherit.
    for stop in _STOP_SIGNALS:
        signal.signal(stop, signal.default_int_handler)
    with (home / "ui.log").open("wb") as log:
        servers = subprocess.Popen(
            command, env=environment, cwd=home, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
    try:
        print(f"Watching {root}\nServer log: {log.name}", flush=True)
        while servers.poll() is None and not _is_listening(port):
            time.sleep(0.2)
        if servers.poll() is None:
            print(f"Open http://{_HOST}:{port}/asset-groups (Ctrl-C stops it)", flush=True)
        servers.wait()
        raise ChildProcessError(f"Dagster stopped by itself; see {log.name}")
    except KeyboardInterrupt:
        return 0
    finally:
        _stop(servers)


def _stop(servers: subprocess.Popen[bytes]) -> None:
    """A run that is still going is killed, which is safe, and the next start runs it again."""
    for stop in _STOP_SIGNALS:
        signal.signal(stop, signal.SIG_IGN)
    servers.send_signal(signal.SIGINT)
    with suppress(subprocess.TimeoutExpired):
        servers.wait(_GRACE_SECONDS)
    with suppress(ProcessLookupError):
        os.killpg(servers.pid, signal.SIGKILL)
    servers.wait()


def _fail_abandoned_runs(home: Path) -> None:
    """Left as they are, they would hold their places in the queue for ever."""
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
