"""The endpoints that the configured addresses stand for."""

import asyncio
import random
import socket
import time
from collections.abc import Sequence

from lockbroker._address import Address
from lockbroker._endpoint import Endpoint
from lockbroker._security import Security
from lockbroker._tasks import Tasks

_LOOKUP_TIMEOUT = 3.0
_LOOKUP_INTERVAL = 1.0


class Brokers:
    def __init__(self, addresses: Sequence[Address], security: Security) -> None:
        self.endpoints: list[Endpoint] = []  # empty until resolved; replaced whole, never changed
        self.preferred: Endpoint | None = None  # the last one that worked
        self.tasks = Tasks()
        self._addresses = addresses
        self._security = security
        self._lookup: asyncio.Task[None] | None = None
        self._looked_up = 0.0

    def first(self) -> int:
        """The index of the endpoint where new calls start."""
        return self.endpoints.index(self.preferred) if self.preferred in self.endpoints else 0

    def refresh(self) -> "asyncio.Task[None]":
        """Resolves the addresses in the background, unless that was done just now."""
        stale = not self.endpoints or time.monotonic() - self._looked_up >= _LOOKUP_INTERVAL
        if self._lookup is None or (self._lookup.done() and stale):
            self._lookup = self.tasks.spawn(self._resolve())
        return self._lookup

    async def close(self) -> None:
        if self._lookup:
            self._lookup.cancel()
        for endpoint in self.endpoints:
            endpoint.retire()
        await self.tasks.join()

    async def _resolve(self) -> None:
        found = await asyncio.gather(*map(_look_up, self._addresses))
        old, self._looked_up = self.endpoints, time.monotonic()
        self.endpoints = [
            endpoint
            for address, targets in zip(self._addresses, found, strict=True)
            for endpoint in self._endpoints_of(address, targets)
        ]
        for endpoint in old:
            if endpoint not in self.endpoints:
                endpoint.retire()

    def _endpoints_of(self, address: Address, targets: list[Address]) -> list[Endpoint]:
        """Keeps known endpoints in their order, so that a round under way goes on."""
        known = [e for e in self.endpoints if e.address == address]
        if not targets:  # Dialling the name itself reports why it does not resolve.
            return known or [Endpoint(address, address, self._security, self.tasks)]
        new = [target for target in targets if all(e.target != target for e in known)]
        kept = [e for e in known if e.target in targets]
        return kept + [Endpoint(address, target, self._security, self.tasks) for target in new]


async def _look_up(address: Address) -> list[Address]:
    if address.path or address.ip:
        return [address]
    lookup = asyncio.get_running_loop().getaddrinfo(address.host, None, type=socket.SOCK_STREAM)
    try:
        found = await asyncio.wait_for(lookup, _LOOKUP_TIMEOUT)
    except (OSError, UnicodeError, RuntimeError, asyncio.TimeoutError):
        return []  # RuntimeError: the interpreter is exiting, and starts no thread.
    targets = list({Address(str(info[4][0]), address.port) for info in found})
    random.shuffle(targets)  # The order spreads clients over the brokers behind one name.
    return targets
