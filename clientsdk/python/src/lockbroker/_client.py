"""The client for threads."""

from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from lockbroker import _questions
from lockbroker._base import CLOSE_PATIENCE, BaseClient
from lockbroker._leader import LeaderRunner
from lockbroker._lease import Lease
from lockbroker._lock import Lock, RLock
from lockbroker._query import Query, Question
from lockbroker._request import Request, Seconds
from lockbroker._session import Handle
from lockbroker._wire import to_state
from lockbroker.state import Contender, LockState

T = TypeVar("T")


class Watch(Generic[T]):
    """Iterate once over it for a value now and at each change. A slow reader gets the latest.

    It raises UnavailableError if no broker answers at first. After that it reconnects for ever.
    """

    def __init__(self, handle: Handle, question: Question[T]) -> None:
        self._handle = handle
        self._question = question
        self._query: Query[T] | None = None
        self._closed = False

    def __iter__(self) -> Iterator[T]:
        query = self._query = Query(self._handle.session(), self._question)
        try:
            query.reactor.post(query.stop if self._closed else query.start)
            while True:
                query.block_until(query.has_news)
                if query.was_cancelled():
                    return
                yield query.take()
        finally:
            self.close()

    def close(self) -> None:
        """Ends the iteration. Any thread may call it."""
        self._closed = True
        if query := self._query:
            query.reactor.post(query.stop)


class Client(BaseClient[Lock, RLock]):
    """Takes locks and asks about them. Make one, and share it between threads and with children."""

    def lead(
        self,
        name: str,
        started: Callable[[Lease], object],
        stopped: Callable[[BaseException], object] | None = None,
        *,
        value: str = "",
        ttl: Seconds | None = None,
        owner: str | None = None,
    ) -> LeaderRunner:
        """Campaigns on a thread of its own, and again after each loss or outage, until cancelled.

        Args:
            started: Called on winning. It may return at once, or work until its lease is lost,
                which is also how it hears of a cancellation. If it raises, the runner steps down.
            stopped: Called with the cause, once the lead is over and `started` has returned. Only
                then is the lead released.
            value: What followers see.
        """
        lock = self.campaign(name, value, ttl=ttl, owner=owner)
        return LeaderRunner(name, lock, started, stopped)

    def inspect(self, name: str) -> LockState:
        """Shows who holds and who awaits a name. It may lag by a moment: decide nothing by it."""
        return self._ask(_questions.inspect(name))

    def check(self, name: str, token: int) -> bool:
        """Says whether a token belonged to a holder of the name at some moment during the call."""
        return self._ask(_questions.check(name, token))

    def revoke(self, name: str, token: int | None = None) -> list[int]:
        """Takes a lock from the holder with this token, or from all, and returns their tokens.

        The lock moves on when they acknowledge, or their leases run out.
        """
        return self._ask(_questions.revoke(name, token))

    def list(self, prefix: str = "") -> Iterator[LockState]:
        """Yields the held or awaited names that start with a prefix, fetching pages as it goes."""
        token = ""
        while True:
            page = self._ask(_questions.page(prefix, token))
            yield from map(to_state, page.locks)
            if not (token := page.next_page_token):
                return

    def watch(self, name: str) -> Watch[LockState]:
        """Follows a name's state."""
        return Watch(self._handle, _questions.watch(name))

    def follow_leader(self, name: str) -> Watch[Contender | None]:
        """Follows an election's leader, which is None while there is none."""
        return Watch(self._handle, _questions.follow_leader(name))

    def health(self) -> None:
        """Raises UnavailableError unless one of the brokers can grant locks."""
        self._ask(_questions.health())

    def close(self) -> None:
        """Ends every wait and query. A lease still held becomes lost.

        Its lock passes on when its block ends or it is released, or else when it runs out.
        """
        if session := self._handle.close():
            session.block_until(lambda: session.has_closed, CLOSE_PATIENCE)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, question: Question[T]) -> T:
        query = Query(self._handle.session(), question)
        try:
            query.reactor.post(query.start)
            query.block_until(query.has_news)
        except BaseException:
            query.reactor.post(query.stop)
            raise
        return query.take()

    def _new_lock(self, request: Request) -> Lock:
        return Lock(self._handle, request)

    def _new_rlock(self, request: Request) -> RLock:
        return RLock(self._handle, request, self._reentries)
