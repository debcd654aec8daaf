import os
import subprocess
import sys
import tempfile
import textwrap
import time

import pytest

import lockbroker

# It runs out only when something is broken.
PATIENCE = 60


def eventually(condition):
    end = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.005)


def run_python(code, address, python=sys.executable, **options):
    """Runs a program that must succeed, and returns the finished process."""
    done = subprocess.run(
        [python, "-c", textwrap.dedent(code)],
        env=os.environ | {"LOCKBROKER_ADDR": address},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        **options,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(autouse=True)
def _no_settings_of_the_user(monkeypatch):
    for variable in [name for name in os.environ if name.startswith(("LOCKBROKER_", "GRPC_"))]:
        monkeypatch.delenv(variable)


@pytest.fixture(scope="session")
def addresses():
    """A dev broker's TCP address and its socket, whose path needs escaping in a URI."""
    with tempfile.TemporaryDirectory() as directory:
        listen = ["--listen", "127.0.0.1:0", "--listen", f"unix://{directory}/a b%20?#.sock"]
        command = ["lockbroker", "dev", "--log-level", "error", *listen]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as broker:
            try:
                yield [broker.stdout.readline().removeprefix("listening on ").strip() for _ in "12"]
            finally:
                broker.kill()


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
