"""Taking a lock, for threads."""

import os
from collections.abc import Callable
from functools import partial
from types import TracebackType

from lockbroker import _decorator, _scope
from lockbroker._base import Reentrant, Reentries
from lockbroker._decorator import P, R
from lockbroker._driver import Driver
from lockbroker._entries import Entries
from lockbroker._handle import Handle
from lockbroker._lease import Lease
from lockbroker._protocol.rules import WITHDRAW_GRACE
from lockbroker._request import Request, Seconds
from lockbroker._runtime import frames, hosts
from lockbroker._session import Sessions
from lockbroker._taking import Taking
from lockbroker._waiter import Waiter


class Lock:
    """A request for a lock, which any number of threads can make any number of times.

    Leaving a `with` block releases the lock, and raises LostError if it did not last. A release
    that no broker confirms is no error there: the work was protected, and the lock will free.
    As a decorator, it runs each call of a function in such a block.
    """

    def __init__(self, sessions: Sessions, request: Request) -> None:
        self._sessions = sessions
        self._request = request
        self._waiting: set[Waiter] = set()
        self._cancelled = False
        self._entries: Entries[Lease] = Entries()

    @property
    def lease(self) -> Lease:
        """The lease of the block, or decorated call, that this thread is in."""
        return self._entries.innermost(hosts.caller())

    def acquire(self) -> Lease:
        """Waits for the lock. An exception such as KeyboardInterrupt leaves the queue first."""
        session, request = self._sessions.session(), self._request
        driver = Driver(session, request, hosts.caller_name(), _scope.of(request, session))
        self._wait(driver)
        return Lease(driver)

    def acquire_lease(self, ttl: Seconds) -> Handle:
        """Waits as `acquire` does, for a lock that outlives this process and lasts for `ttl`.

        It is always fair, and reports no position.
        """
        session, request = self._sessions.session(), self._request
        scope, new_handle = _scope.of(request, session), partial(Handle, self._sessions)
        taking = Taking(session, request, hosts.caller_name(), scope, ttl, new_handle)
        self._wait(taking)
        return taking.collect()

    def cancel(self) -> None:
        """Makes every wait on this object, now or later, raise WaitCancelledError.

        Any thread or signal handler may call it. It does not touch a lock that is held.
        """
        self._cancelled = True
        for waiter in self._waiting.copy():
            waiter.reactor.post(waiter.withdraw)

    def __call__(self, work: Callable[P, R]) -> Callable[P, R]:
        return _decorator.blocking(self, work)

    def __enter__(self) -> Lease:
        lease = self.acquire()
        lease._driver.block = frames.entering()
        self._entries.push(hosts.caller(), lease)
        return lease

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        lease = self._entries.pop(hosts.caller())
        lease._let_go()
        lease._raise_loss_on_exit(error)

    def _wait(self, waiter: Waiter) -> None:
        self._waiting.add(waiter)
        try:
            waiter.reactor.post(waiter.withdraw if self._cancelled else waiter.start)
            while not waiter.report_position():
                waiter.block_until(waiter.has_news)
        except BaseException:
            waiter.reactor.post(waiter.release)
            waiter.block_until(waiter.is_over, WITHDRAW_GRACE)
            raise
        finally:
            self._waiting.discard(waiter)


class RLock:
    """A lock that its thread can enter again. After a loss, entering raises LostError."""

    def __init__(self, sessions: Sessions, request: Request, reentries: Reentries[Lease]) -> None:
        self._lock = Lock(sessions, request)
        self._name = request.name
        self._reentries = reentries
        self._entries: Entries[tuple[Lease, Reentrant | None]] = Entries()

    @property
    def lease(self) -> Lease:
        """See `Lock.lease`."""
        return self._entries.innermost(hosts.caller())[0]

    def cancel(self) -> None:
        """See `Lock.cancel`."""
        self._lock.cancel()

    def __call__(self, work: Callable[P, R]) -> Callable[P, R]:
        return _decorator.blocking(self, work)

    def __enter__(self) -> Lease:
        caller = hosts.caller()
        key = (self._name, os.getpid(), caller)
        if lease := self._reentries.get(key):
            lease._reenter()
            self._entries.push(caller, (lease, None))
        else:
            lease = self._reentries[key] = self._lock.acquire()
            lease._driver.block = frames.entering()
            self._entries.push(caller, (lease, key))
        return lease

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        lease, outermost = self._entries.pop(hosts.caller())
        if outermost:
            del self._reentries[outermost]
            lease._let_go()
        lease._raise_loss_on_exit(error)
