"""The client for asyncio."""

import asyncio
from collections.abc import AsyncGenerator
from typing import TypeVar

from lockbroker import _process, _queries
from lockbroker._base import BaseClient
from lockbroker._queries import Subscription
from lockbroker._request import Request
from lockbroker._session import Session
from lockbroker.aio._lock import Lock, RLock
from lockbroker.state import Contender, LockState

T = TypeVar("T")


class Client(BaseClient[Lock, RLock]):
    """Mirrors `lockbroker.Client`. It belongs to the event loop that first uses it."""

    async def inspect(self, name: str) -> LockState:
        """Shows who holds and who awaits a name. It may lag by a moment: decide nothing by it."""
        return await _queries.inspect(self._bound(), name)

    async def check(self, name: str, token: int) -> bool:
        """Says whether a token belonged to a holder of the name at some moment during the call."""
        return await _queries.check(self._bound(), name, token)

    async def revoke(self, name: str, token: int | None = None) -> list[int]:
        """Takes a lock from the holder with this token, or from all, and returns their tokens."""
        return await _queries.revoke(self._bound(), name, token)

    async def list(self, prefix: str = "") -> AsyncGenerator[LockState, None]:
        """Yields the held or awaited names that start with a prefix, fetching pages as it goes."""
        token = ""
        while True:
            locks, token = await _queries.page(self._bound(), prefix, token)
            for lock in locks:
                yield lock
            if not token:
                return

    def watch(self, name: str) -> AsyncGenerator[LockState, None]:
        """Yields a name's state now and at each change, as a `lockbroker.Watch` does."""
        return self._follow(_queries.watch(self._session, name))

    def follow_leader(self, name: str) -> AsyncGenerator[Contender | None, None]:
        """Yields an election's leader, or None while there is none, now and at each change."""
        return self._follow(_queries.follow_leader(self._session, name))

    async def health(self) -> None:
        """Raises UnavailableError unless one of the brokers can grant locks."""
        await _queries.health(self._bound())

    async def close(self) -> None:
        """Ends every call and disconnects. A lease still held becomes lost, and is released."""
        if not _process.forked:
            await self._session.close()

    async def __aenter__(self) -> "Client":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _follow(self, subscription: Subscription[T]) -> AsyncGenerator[T, None]:
        self._bound()
        subscription.start()
        try:
            while True:
                await subscription.until(subscription.has_news)
                yield subscription.take()
        finally:
            subscription.stop()

    def _bound(self) -> Session:
        self._session.bind(asyncio.get_running_loop())
        return self._session

    def _new_lock(self, request: Request) -> Lock:
        return Lock(self._session, request)

    def _new_rlock(self, request: Request) -> RLock:
        return RLock(self._session, request, self._reentries)
