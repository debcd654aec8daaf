"""How your own tests get a broker: `lockbroker dev` needs no ZooKeeper."""

import subprocess
from collections.abc import Iterator

import pytest

import lockbroker


@pytest.fixture(scope="session")
def client() -> Iterator[lockbroker.Client]:
    command = ["lockbroker", "dev", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as broker:
        try:
            assert broker.stdout
            address = broker.stdout.readline().removeprefix("listening on ")
            with lockbroker.Client(address) as client:
                yield client
        finally:
            broker.terminate()


def test_a_second_job_is_turned_away(client: lockbroker.Client) -> None:
    with client.lock("job"), pytest.raises(lockbroker.BusyError):
        client.lock("job", wait=0).acquire()
