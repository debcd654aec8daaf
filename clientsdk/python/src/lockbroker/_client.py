"""The client for threads."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, Generic, TypeVar

from lockbroker import _process, _queries
from lockbroker._base import BaseClient
from lockbroker._lock import Lock, RLock, loop_of
from lockbroker._queries import Subscription
from lockbroker._request import Request
from lockbroker._session import Session
from lockbroker.state import Contender, LockState

T = TypeVar("T")


class Watch(Generic[T]):
    """Iterate once over it for a value now and at each change. A slow reader gets the latest.

    It raises UnavailableError if no broker answers at first. After that it reconnects for ever.
    """

    def __init__(self, session: Session, subscription: Subscription[T]) -> None:
        self._loop = loop_of(session)
        self._subscription = subscription

    def __iter__(self) -> Iterator[T]:
        _process.refuse_if_forked()
        _process.refuse_to_block_the_loop()
        subscription = self._subscription
        try:
            self._loop.call_soon_threadsafe(subscription.start)
            while True:
                subscription.block_until(subscription.has_news)
                if subscription.stopped:
                    return
                yield subscription.take()
        finally:
            self.close()

    def close(self) -> None:
        """Ends the iteration. Any thread may call it."""
        if not _process.forked:
            self._loop.call_soon_threadsafe(self._subscription.stop)


class Client(BaseClient[Lock, RLock]):
    """Takes locks and asks about them. Make one for the process, and share it between threads."""

    def inspect(self, name: str) -> LockState:
        """Shows who holds and who awaits a name. It may lag by a moment: decide nothing by it."""
        return self._run(_queries.inspect, name)

    def check(self, name: str, token: int) -> bool:
        """Says whether a token belonged to a holder of the name at some moment during the call."""
        return self._run(_queries.check, name, token)

    def revoke(self, name: str, token: int | None = None) -> list[int]:
        """Takes a lock from the holder with this token, or from all, and returns their tokens.

        The lock moves on when they acknowledge, or their leases run out.
        """
        return self._run(_queries.revoke, name, token)

    def list(self, prefix: str = "") -> Iterator[LockState]:
        """Yields the held or awaited names that start with a prefix, fetching pages as it goes."""
        token = ""
        while True:
            locks, token = self._run(_queries.page, prefix, token)
            yield from locks
            if not token:
                return

    def watch(self, name: str) -> Watch[LockState]:
        """Follows a name's state."""
        return Watch(self._session, _queries.watch(self._session, name))

    def follow_leader(self, name: str) -> Watch[Contender | None]:
        """Follows an election's leader, which is None while there is none."""
        return Watch(self._session, _queries.follow_leader(self._session, name))

    def health(self) -> None:
        """Raises UnavailableError unless one of the brokers can grant locks."""
        self._run(_queries.health)

    def close(self) -> None:
        """Ends every call and disconnects. A lease still held becomes lost, and is released."""
        _process.refuse_to_block_the_loop()
        session = self._session
        session.closed = True
        if session.loop and not _process.forked:
            asyncio.run_coroutine_threadsafe(session.close(), session.loop).result()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, query: Callable[..., Coroutine[Any, Any, T]], *arguments: object) -> T:
        loop = loop_of(self._session)
        future = asyncio.run_coroutine_threadsafe(query(self._session, *arguments), loop)
        try:
            return future.result()
        finally:
            future.cancel()

    def _new_lock(self, request: Request) -> Lock:
        return Lock(self._session, request)

    def _new_rlock(self, request: Request) -> RLock:
        return RLock(self._session, request, self._reentries)
