"""The client for asyncio."""

from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING, NoReturn

from lockbroker import _questions
from lockbroker._base import CLOSE_PATIENCE, BaseClient
from lockbroker._request import HoldOptions, Request
from lockbroker._wire import to_state
from lockbroker.aio import _leader
from lockbroker.aio._handle import Handle
from lockbroker.aio._lease import Lease
from lockbroker.aio._lock import Lock, RLock
from lockbroker.aio._query import ask, follow
from lockbroker.aio._waiting import until
from lockbroker.state import Contender, LockState

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Client(BaseClient[Lock, RLock]):
    """Mirrors `lockbroker.Client`. Any number of event loops can share one."""

    async def lead(
        self,
        name: str,
        started: _leader.Callback[Lease],
        stopped: _leader.Callback[BaseException] | None = None,
        *,
        value: str = "",
        **options: "Unpack[HoldOptions]",
    ) -> NoReturn:
        """As `lockbroker.Client.lead`, until this task is cancelled.

        Either callback may be async. The end of the lead interrupts `started` at its next await.
        """
        lock = self.campaign(name, value, **options)
        await _leader.run(name, lock, started, stopped)

    def handle(self, text: str) -> Handle:
        """Restores a handle from its text: see `lockbroker.Client.handle`."""
        return Handle(self._sessions, text)

    async def inspect(self, name: str) -> LockState:
        """Shows who holds and who awaits a name. It may lag by a moment: decide nothing by it."""
        return await ask(self._sessions, _questions.inspect(name))

    async def check(self, name: str, token: int) -> bool:
        """Says whether a token belonged to a holder of the name at some moment during the call."""
        return await ask(self._sessions, _questions.check(name, token))

    async def revoke(self, name: str, token: int | None = None) -> list[int]:
        """Takes a lock from the holder with this token, or from all, and returns their tokens."""
        return await ask(self._sessions, _questions.revoke(name, token))

    async def list(self, prefix: str = "") -> AsyncGenerator[LockState, None]:
        """Yields the held or awaited names that start with a prefix, fetching pages as it goes."""
        token = ""
        while True:
            page = await ask(self._sessions, _questions.page(prefix, token))
            for lock in page.locks:
                yield to_state(lock)
            if not (token := page.next_page_token):
                return

    def watch(self, name: str) -> AsyncGenerator[LockState, None]:
        """Yields a name's state now and at each change, as a `lockbroker.Watch` does."""
        return follow(self._sessions, _questions.watch(name))

    def follow_leader(self, name: str) -> AsyncGenerator[Contender | None, None]:
        """Yields an election's leader, or None while there is none, now and at each change."""
        return follow(self._sessions, _questions.follow_leader(name))

    async def health(self) -> None:
        """Raises UnavailableError unless one of the brokers can grant locks."""
        await ask(self._sessions, _questions.health())

    async def close(self) -> None:
        """Ends every wait and query. A lease still held becomes lost: see `lockbroker.Client`."""
        if session := self._sessions.close():
            await until(session, lambda: session.has_closed, CLOSE_PATIENCE)

    async def __aenter__(self) -> "Client":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _new_lock(self, request: Request) -> Lock:
        return Lock(self._sessions, request)

    def _new_rlock(self, request: Request) -> RLock:
        return RLock(self._sessions, request, self._reentries)
