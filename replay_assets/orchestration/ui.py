"""Starting the Dagster UI and daemon over a folder of incidents, and ending all that they start."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import filelock

from replay_assets import settings
from replay_assets.errors import UsageError
from replay_assets.evidence.layout import REQUIRED_FILES, locate
from replay_assets.samples import SAMPLE_NAME, write_sample

_HOST = "127.0.0.1"
_GRACE_SECONDS = 8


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
            if not (home / "dagster.yaml").exists():
                shutil.copyfile(Path(__file__).with_name("dagster.yaml"), home / "dagster.yaml")
            return _supervise(root, home, port)
    except filelock.Timeout:
        raise UsageError(f"a UI is already running over {root}") from None


def _supervise(root: Path, home: Path, port: int) -> int:
    (home / "workspace.yaml").write_text(
        "load_from:\n  - python_module: {module_name: replay_assets.definitions, location_name: replay_assets}\n"
    )
    environment = os.environ | {"DAGSTER_HOME": str(home), settings.INCIDENTS: str(root)}
    p = subprocess.Popen(
        [sys.executable, "-m", "dagster", "dev", "-h", _HOST, "-p", str(port)], env=environment, cwd=home
    )
    return p.wait()


def _require_free(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise UsageError(f"port {port} cannot be used ({error}); choose another with --port") from None
