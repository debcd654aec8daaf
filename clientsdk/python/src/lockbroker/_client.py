"""The client for threads."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Generic

from lockbroker import _questions
from lockbroker._base import CLOSE_PATIENCE, BaseClient
from lockbroker._handle import Handle
from lockbroker._leader import LeaderRunner
from lockbroker._lease import Lease
from lockbroker._lock import Lock, RLock
from lockbroker._query import Query, ask
from lockbroker._request import HoldOptions, Request
from lockbroker._round import Question, T
from lockbroker._session import Sessions
from lockbroker._wire import to_state
from lockbroker.state import Contender, LockState

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Watch(Generic[T]):
    """Iterate once over it for a value now and at each change. A slow reader gets the latest.

    It raises UnavailableError if no broker answers at first. After that it reconnects for ever.
    """

    def __init__(self, sessions: Sessions, question: Question[T]) -> None:
        self._sessions = sessions
        self._question = question
        self._query: Query[T] | None = None
        self._closed = False

    def __iter__(self) -> Iterator[T]:
        query = self._query = Query(self._sessions.session(), self._question)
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
        **options: "Unpack[HoldOptions]",
    ) -> LeaderRunner:
        """Campaigns on a thread of its own, and again after each loss or outage, until cancelled.

        Args:
            started: Called on winning. It may return at once, or work until its lease is lost,
                which is also how it hears of a cancellation. If it raises, the runner steps down.
            stopped: Called with the cause, once the lead is over and `started` has returned. Only
                then is the lead released.
            value: What followers see.
        """
        lock = self.campaign(name, value, **options)
        return LeaderRunner(name, lock, started, stopped)

    def handle(self, text: str) -> Handle:
        """Restores a handle from its text, in any process of the same identity.

        It asks no broker, so the handle has no token and is not held until it has been renewed.
        """
        return Handle(self._sessions, text)

    def inspect(self, name: str) -> LockState:
        """Shows who holds and who awaits a name. It may lag by a moment: decide nothing by it."""
        return ask(self._sessions, _questions.inspect(name))

    def check(self, name: str, token: int) -> bool:
        """Says whether a token belonged to a holder of the name at some moment during the call."""
        return ask(self._sessions, _questions.check(name, token))

    def revoke(self, name: str, token: int | None = None) -> list[int]:
        """Takes a lock from the holder with this token, or from all, and returns their tokens.

        The lock moves on when they acknowledge, or their leases run out.
        """
        return ask(self._sessions, _questions.revoke(name, token))

    def list(self, prefix: str = "") -> Iterator[LockState]:
        """Yields the held or awaited names that start with a prefix, fetching pages as it goes."""
        token = ""
        while True:
            page = ask(self._sessions, _questions.page(prefix, token))
            yield from map(to_state, page.locks)
            if not (token := page.next_page_token):
                return

    def watch(self, name: str) -> Watch[LockState]:
        """Follows a name's state."""
        return Watch(self._sessions, _questions.watch(name))

    def follow_leader(self, name: str) -> Watch[Contender | None]:
        """Follows an election's leader, which is None while there is none."""
        return Watch(self._sessions, _questions.follow_leader(name))

    def health(self) -> None:
        """Raises UnavailableError unless one of the brokers can grant locks."""
        ask(self._sessions, _questions.health())

    def close(self) -> None:
        """Ends every wait and query. A lease still held becomes lost.

        Its lock passes on when its block ends or it is released, or else when it runs out.
        """
        if session := self._sessions.close():
            session.block_until(lambda: session.has_closed, CLOSE_PATIENCE)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _new_lock(self, request: Request) -> Lock:
        return Lock(self._sessions, request)

    def _new_rlock(self, request: Request) -> RLock:
        return RLock(self._sessions, request, self._reentries)
