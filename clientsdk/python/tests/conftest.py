import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import pytest

import lockbroker
from lockbroker.testing import dev_broker

# It runs out only when something is broken.
PATIENCE = 60
TESTDATA = Path(__file__).parents[2] / "testdata"


def eventually(condition):
    end = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.005)


def is_free(client, name):
    try:
        client.lock(name, wait=0).acquire().release()
    except lockbroker.BusyError:
        return False
    return True


@contextlib.contextmanager
def start_python(code, address, python=sys.executable, **options):
    """Starts a program, and in the end kills it and its children."""
    with subprocess.Popen(
        [python, "-c", textwrap.dedent(code)],
        env=os.environ | {"LOCKBROKER_ADDR": address},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **options,
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def run_python(code, address, python=sys.executable, **options):
    """Runs a program that must succeed, and returns the finished process."""
    with start_python(code, address, python, stderr=subprocess.PIPE, **options) as process:
        stdout, stderr = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, stdout + stderr
    return subprocess.CompletedProcess(process.args, 0, stdout, stderr)


@pytest.fixture(autouse=True)
def _no_settings_of_the_user(monkeypatch):
    for variable in [name for name in os.environ if name.startswith("LOCKBROKER_")]:
        monkeypatch.delenv(variable)


@pytest.fixture(scope="session")
def addresses():
    """A dev broker's TCP address and its socket, whose path is no valid URI."""
    with tempfile.TemporaryDirectory() as directory:
        socket = f"unix://{directory}/a b%20?#.sock"
        with dev_broker("--listen", socket) as address:
            yield address, socket


@pytest.fixture(scope="session")
def address(addresses):
    return addresses[0]


@pytest.fixture
def client(address):
    with lockbroker.Client(address) as client:
        yield client


@pytest.fixture
def name(request):
    return request.node.nodeid
