"""The client for asyncio."""

import contextlib
from collections.abc import AsyncGenerator
from typing import NoReturn, TypeVar

from lockbroker import _questions
from lockbroker._base import CLOSE_PATIENCE, BaseClient
from lockbroker._query import Query, Question
from lockbroker._request import Request, Seconds
from lockbroker._wire import to_state
from lockbroker.aio import _leader
from lockbroker.aio._lease import Lease
from lockbroker.aio._lock import Lock, RLock
from lockbroker.aio._waiting import until
from lockbroker.state import Contender, LockState

T = TypeVar("T")


class Client(BaseClient[Lock, RLock]):
    """Mirrors `lockbroker.Client`. Any number of event loops can share one."""

    async def lead(
        self,
        name: str,
        started: _leader.Callback[Lease],
        stopped: _leader.Callback[BaseException] | None = None,
        *,
        value: str = "",
        ttl: Seconds | None = None,
        owner: str | None = None,
    ) -> NoReturn:
        """As `lockbroker.Client.lead`, until this task is cancelled.

        Either callback may be async. The end of the lead interrupts `started` at its next await.
        """
        lock = self.campaign(name, value, ttl=ttl, owner=owner)
        await _leader.run(name, lock, started, stopped)

    async def inspect(self, name: str) -> LockState:
        """Shows who holds and who awaits a name. It may lag by a moment: decide nothing by it."""
        return await self._ask(_questions.inspect(name))

    async def check(self, name: str, token: int) -> bool:
        """Says whether a token belonged to a holder of the name at some moment during the call."""
        return await self._ask(_questions.check(name, token))

    async def revoke(self, name: str, token: int | None = None) -> list[int]:
        """Takes a lock from the holder with this token, or from all, and returns their tokens."""
        return await self._ask(_questions.revoke(name, token))

    async def list(self, prefix: str = "") -> AsyncGenerator[LockState, None]:
        """Yields the held or awaited names that start with a prefix, fetching pages as it goes."""
        token = ""
        while True:
            page = await self._ask(_questions.page(prefix, token))
            for lock in page.locks:
                yield to_state(lock)
            if not (token := page.next_page_token):
                return

    def watch(self, name: str) -> AsyncGenerator[LockState, None]:
        """Yields a name's state now and at each change, as a `lockbroker.Watch` does."""
        return self._follow(_questions.watch(name))

    def follow_leader(self, name: str) -> AsyncGenerator[Contender | None, None]:
        """Yields an election's leader, or None while there is none, now and at each change."""
        return self._follow(_questions.follow_leader(name))

    async def health(self) -> None:
        """Raises UnavailableError unless one of the brokers can grant locks."""
        await self._ask(_questions.health())

    async def close(self) -> None:
        """Ends every wait and query. A lease still held becomes lost: see `lockbroker.Client`."""
        if session := self._handle.close():
            await until(session, lambda: session.has_closed, CLOSE_PATIENCE)

    async def __aenter__(self) -> "Client":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _ask(self, question: Question[T]) -> T:
        async with contextlib.aclosing(self._follow(question)) as answers:
            return await anext(answers)

    async def _follow(self, question: Question[T]) -> AsyncGenerator[T, None]:
        query = Query(self._handle.session(), question)
        try:
            query.reactor.post(query.start)
            while True:
                await until(query, query.has_news)
                yield query.take()
        finally:
            if not query.stopped:
                query.reactor.post(query.stop)

    def _new_lock(self, request: Request) -> Lock:
        return Lock(self._handle, request)

    def _new_rlock(self, request: Request) -> RLock:
        return RLock(self._handle, request, self._reentries)
