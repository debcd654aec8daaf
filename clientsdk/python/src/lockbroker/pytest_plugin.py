"""Fixtures for your tests. Put `pytest_plugins = ["lockbroker.pytest_plugin"]` in conftest.py."""

from collections.abc import Iterator

import pytest

from lockbroker import Client
from lockbroker.testing import dev_broker


@pytest.fixture
def lockbroker_address(monkeypatch: pytest.MonkeyPatch) -> Iterator[str]:
    """A new broker for each test. Clients that are made with no options use it."""
    with dev_broker() as address:
        monkeypatch.setenv("LOCKBROKER_ADDR", address)
        for setting in ("TLS", "CA_FILE", "CERT_FILE", "KEY_FILE", "TOKEN_FILE"):
            monkeypatch.delenv(f"LOCKBROKER_{setting}", raising=False)
        yield address


@pytest.fixture
def lockbroker_client(lockbroker_address: str) -> Iterator[Client]:
    """A blocking client of that broker."""
    with Client(lockbroker_address) as client:
        yield client
