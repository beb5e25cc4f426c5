"""Real servers for the tests, each on a port and in a folder of its own."""

import os
import subprocess
from pathlib import Path

import pytest


class Server:
    """A `scened serve` process. `address` is its `host:port`, which a restart keeps."""

    def __init__(self, folder, flags, env):
        self.binary = os.environ["SCENED_BINARY"]
        self.data_dir = folder / "data"
        self.address = "127.0.0.1:0"
        self._command = [self.binary, "serve", "--data-dir", self.data_dir, *flags]
        self._env = os.environ | env
        self._start()

    def _start(self):
        command = [*self._command, "--listen", self.address]
        self._process = subprocess.Popen(command, env=self._env, stdout=subprocess.PIPE, text=True)
        line = self._process.stdout.readline()
        assert line.startswith("listening on "), "the server did not start"
        self.address = line.split()[-1]

    def kill(self):
        """Ends the server as a crash would."""
        self._process.kill()
        self._process.communicate()

    def stop(self):
        """Shuts the server down cleanly."""
        self._process.terminate()
        self._process.communicate()

    def restart(self):
        """Kills the server if it runs, and starts it again on the same port and data."""
        if self._process.returncode is None:
            self.kill()
        self._start()


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    """Keeps tests away from the server, data and credentials of whoever runs them."""
    for name in os.environ.keys() - {"SCENED_BINARY", "SCENED_FIXTURES"}:
        if name.startswith("SCENED_"):
            monkeypatch.delenv(name)


@pytest.fixture
def start_server(tmp_path_factory):
    """Starts servers with flags and variables: `start_server("--demo", SCENED_SECRET="…")`."""
    servers = []

    def start(*flags, **env):
        servers.append(Server(tmp_path_factory.mktemp("server"), flags, env))
        return servers[-1]

    yield start
    for server in servers:
        if server._process.returncode is None:
            server.kill()


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def fixtures():
    """The folder of public test data."""
    return Path(os.environ["SCENED_FIXTURES"])
