"""A machine of the cluster: a copy of its shipped folder, in which the commands of docs/cluster.md are run."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
PATIENCE_SECONDS = 240
# These would point the programs at the developer's own servers.
_NOT_INHERITED = ("CELERY_", "DAGSTER_", "PG", "REPLAY_")


def documented(words):
    """The one command on the page that holds ``words``."""
    blocks = re.findall(r"```sh\n(.*?)```", (DOCS / "cluster.md").read_text(), re.DOTALL)
    (command,) = {line for block in blocks for line in block.splitlines() if words in line}
    return command


class Machine:
    def __init__(self, role, home, variables):
        self.home = shutil.copytree(DOCS / "cluster" / role, home)
        self.log = home / "output.log"
        self._processes = []
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self._environment = inherited | {"PATH": path, "no_proxy": "*"} | variables

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.kill()

    def start(self, words):
        script = [documented("export REPLAY_CLUSTER_RESULTS_URL"), documented("export DAGSTER_HOME")]
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                ["sh", "-c", "\n".join([*script, f"exec {documented(words)}"])],
                env=self._environment,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._processes.append(process)
        return process

    def run(self, words):
        assert self.start(words).wait(PATIENCE_SECONDS) == 0, self.log.read_text()[-4000:]

    def owns(self, pid):
        return os.getpgid(pid) in {process.pid for process in self._processes}

    def kill(self):
        """SIGKILL for every process at once, so that none can report another's death."""
        for process in self._processes:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self._processes.clear()
