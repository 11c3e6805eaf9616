"""A private PostgreSQL server on loopback."""

import os
import pwd
import secrets
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

from replay_assets_tests.services.conda import conda_prefix
from replay_assets_tests.services.ports import LOOPBACK, free_ports

_PATIENCE_SECONDS = 120
_SPEC = "postgresql>=17,<18"
_USER = "replay"


class Postgres:
    """Asks for a random ``password``, and keeps its data in a temporary folder that it removes."""

    def __init__(self):
        self._prefix = _programs()
        self._account = {}
        self.password = secrets.token_hex(12)
        (self.port,) = free_ports(1)
        self.url = f"postgresql+psycopg2://{_USER}:{self.password}@{LOOPBACK}:{self.port}/postgres"

    def __enter__(self):
        with ExitStack() as stack:
            # Not under pytest's folder, which only its owner may enter.
            self._home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="postgres-")))
            if os.geteuid() == 0:
                self._hand_over_to_nobody()
            self._initialize()
            self._server = self._spawn(
                "postgres", "-D", "data", "-h", LOOPBACK, "-p", str(self.port), "-k", "", "-c", "fsync=off"
            )
            stack.callback(self._stop)
            self._wait_until_ready()
            self._started = stack.pop_all()
        return self

    def __exit__(self, *exc_info):
        self._started.close()

    def log(self):
        return (self._home / "output.log").read_text()

    def _hand_over_to_nobody(self):
        """PostgreSQL refuses to run as root."""
        nobody = pwd.getpwnam("nobody")
        self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        os.chown(self._home, nobody.pw_uid, nobody.pw_gid)

    def _initialize(self):
        password_file = self._home / "password"
        password_file.write_text(self.password)
        password_file.chmod(0o644)
        login = ["--username", _USER, "--pwfile", password_file, "--auth", "scram-sha-256"]
        # Dagster connects anew for each query, so a costly password hash would take most of a run's time.
        login += ["--set", "scram_iterations=1"]
        if self._spawn("initdb", "data", *login, "--encoding", "UTF8", "--no-locale", "--no-sync").wait():
            raise RuntimeError(f"initdb failed:\n{self.log()[-4000:]}")

    def _wait_until_ready(self):
        give_up = time.monotonic() + _PATIENCE_SECONDS
        while self._spawn("pg_isready", "--quiet", "-h", LOOPBACK, "-p", str(self.port), "-U", _USER).wait():
            if self._server.poll() is not None or time.monotonic() > give_up:
                raise RuntimeError(f"PostgreSQL did not start:\n{self.log()[-4000:]}")
            time.sleep(0.1)

    def _stop(self):
        # The immediate shutdown. Unlike SIGKILL, it ends the server's children and frees its shared memory.
        self._server.send_signal(signal.SIGQUIT)
        self._server.wait(_PATIENCE_SECONDS)

    def _spawn(self, program, *arguments):
        with (self._home / "output.log").open("ab") as log:
            return subprocess.Popen(
                [self._prefix / "bin" / program, *arguments],
                env={"PATH": os.defpath},
                cwd=self._home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self._account,
            )


def _programs():
    if os.geteuid() != 0:
        return conda_prefix(_SPEC)
    # Where `nobody` can read them: root's own cache is closed to others, and a prefix does not work once copied.
    umask = os.umask(0o022)
    try:
        with mock.patch.dict(os.environ, XDG_CACHE_HOME="/var/cache"):
            return conda_prefix(_SPEC)
    finally:
        os.umask(umask)
