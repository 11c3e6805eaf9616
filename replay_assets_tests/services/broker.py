"""A private RabbitMQ node on loopback."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import psutil
import trustme

from replay_assets_tests.services.conda import conda_prefix
from replay_assets_tests.services.ports import LOOPBACK, free_ports

_PATIENCE_SECONDS = 120
_ERLANG_ON_LOOPBACK = "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}"
_NO_BUSY_WAITING = "+sbwt none +sbwtdcpu none +sbwtdio none"


class Broker:
    """Keeps its data in ``home``, and its ports across restarts. Its TLS certificate names ``localhost`` only."""

    def __init__(self, home):
        self._home = Path(home)
        self._prefix = conda_prefix("rabbitmq-server>=4.2,<4.3")
        self._epmd = self._node = None
        self.port, self.tls_port, distribution_port, epmd_port = free_ports(4)
        self.url = self.url_at(self.port)
        self.authority = trustme.CA()
        self.ca_file = self._home / "ca.pem"
        self._write_configuration()
        self._environment = {
            "PATH": f"{self._prefix / 'bin'}{os.pathsep}{os.defpath}",
            "HOME": str(self._home),
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": LOOPBACK,
            "ERL_EPMD_PORT": str(epmd_port),
            "RABBITMQ_NODENAME": "test@localhost",
            "RABBITMQ_DIST_PORT": str(distribution_port),
            "RABBITMQ_CONFIG_FILE": str(self._home / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self._home / "enabled_plugins"),
            "RABBITMQ_MNESIA_BASE": str(self._home / "data"),
            "RABBITMQ_LOG_BASE": str(self._home / "log"),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": f"{_ERLANG_ON_LOOPBACK} {_NO_BUSY_WAITING}",
            "RABBITMQ_CTL_ERL_ARGS": f"{_ERLANG_ON_LOOPBACK} {_NO_BUSY_WAITING}",
            # The start script then execs the VM, so that signals reach the broker itself.
            "RUNNING_UNDER_SYSTEMD": "true",
        }

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exc_info):
        for process in (self._node, self._epmd):
            process.kill()
            process.wait()

    @staticmethod
    def url_at(port, host=LOOPBACK):
        """The URL for reaching the broker through a proxy on ``port``."""
        return f"amqp://guest:guest@{host}:{port}/%2F"

    def start(self):
        """Return once the node answers AMQP. A running node is left alone."""
        self._epmd = self._epmd or self._spawn("bin/epmd")
        if self._node is None or self._node.poll() is not None:
            self._node = self._spawn("lib/rabbitmq/sbin/rabbitmq-server")
        give_up = time.monotonic() + _PATIENCE_SECONDS
        try:
            while not self._answers():
                if self._node.poll() is not None or time.monotonic() > give_up:
                    raise RuntimeError(f"RabbitMQ did not start:\n{(self._home / 'output.log').read_text()[-4000:]}")
                time.sleep(0.05)
        except BaseException:
            self.__exit__()
            raise

    def stop(self):
        self._node.terminate()
        self._node.wait(_PATIENCE_SECONDS)

    @contextlib.contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextlib.contextmanager
    def frozen(self):
        """The kernel still accepts connections and bytes, but the broker reads nothing."""
        self._node.send_signal(signal.SIGSTOP)
        try:
            while psutil.Process(self._node.pid).status() != psutil.STATUS_STOPPED:
                time.sleep(0.01)
            yield
        finally:
            self._node.send_signal(signal.SIGCONT)

    @contextlib.contextmanager
    def memory_alarm(self):
        self.ctl("set_vm_memory_high_watermark", "0")
        try:
            yield
        finally:
            self.ctl("set_vm_memory_high_watermark", "0.6")

    def ctl(self, *arguments):
        """Run ``rabbitmqctl``, and return its output."""
        command = [self._prefix / "lib/rabbitmq/sbin/rabbitmqctl", "--silent", *arguments]
        return subprocess.check_output(
            command, env=self._environment, cwd=self._home, text=True, timeout=_PATIENCE_SECONDS
        )

    def _write_configuration(self):
        server_pem = self._home / "server.pem"
        self.authority.cert_pem.write_to_path(self.ca_file)
        self.authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(server_pem)
        (self._home / "enabled_plugins").write_text("[].\n")
        (self._home / "rabbitmq.conf").write_text(
            f"listeners.tcp.1 = {LOOPBACK}:{self.port}\n"
            f"listeners.ssl.1 = {LOOPBACK}:{self.tls_port}\n"
            f"ssl_options.cacertfile = {self.ca_file}\n"
            f"ssl_options.certfile = {server_pem}\n"
            f"ssl_options.keyfile = {server_pem}\n"
            "ssl_options.verify = verify_peer\n"
            "ssl_options.fail_if_no_peer_cert = false\n"
        )

    def _spawn(self, program):
        with (self._home / "output.log").open("ab") as log:
            return subprocess.Popen(
                [self._prefix / program],
                env=self._environment,
                cwd=self._home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def _answers(self):
        # The TLS listener is the last to open.
        with contextlib.suppress(OSError), socket.create_connection((LOOPBACK, self.port), timeout=1) as probe:
            socket.create_connection((LOOPBACK, self.tls_port), timeout=1).close()
            probe.sendall(b"AMQP\0\0\x09\x01")
            return bool(probe.recv(1))
        return False
