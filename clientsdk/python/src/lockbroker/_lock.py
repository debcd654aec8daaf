"""Taking a lock, for threads."""

import os
from collections.abc import Callable
from types import TracebackType

from lockbroker import _decorator
from lockbroker._base import Reentrant, Reentries
from lockbroker._decorator import P, R
from lockbroker._driver import Driver
from lockbroker._entries import Entries
from lockbroker._lease import Lease
from lockbroker._protocol.rules import WITHDRAW_GRACE
from lockbroker._request import Request
from lockbroker._runtime import hosts
from lockbroker._session import Handle


class Lock:
    """A request for a lock, which any number of threads can make any number of times.

    Leaving a `with` block releases the lock, and raises LostError if it did not last. A release
    that no broker confirms is no error there: the work was protected, and the lock will free.
    As a decorator, it runs each call of a function in such a block.
    """

    def __init__(self, handle: Handle, request: Request) -> None:
        self._handle = handle
        self._request = request
        self._waiting: set[Driver] = set()
        self._cancelled = False
        self._entries: Entries[Lease] = Entries()

    @property
    def lease(self) -> Lease:
        """The lease of the block, or decorated call, that this thread is in."""
        return self._entries.innermost(hosts.caller())

    def acquire(self) -> Lease:
        """Waits for the lock. An exception such as KeyboardInterrupt leaves the queue first."""
        driver = Driver(self._handle.session(), self._request)
        self._waiting.add(driver)
        try:
            driver.reactor.post(driver.withdraw if self._cancelled else driver.start)
            while not driver.report_position():
                driver.block_until(driver.has_news)
        except BaseException:
            driver.reactor.post(driver.release)
            driver.block_until(driver.is_done, WITHDRAW_GRACE)
            raise
        finally:
            self._waiting.discard(driver)
        return Lease(driver)

    def cancel(self) -> None:
        """Makes every wait on this object, now or later, raise WaitCancelledError.

        Any thread or signal handler may call it. It does not touch a lock that is held.
        """
        self._cancelled = True
        for driver in self._waiting.copy():
            driver.reactor.post(driver.withdraw)

    def __call__(self, work: Callable[P, R]) -> Callable[P, R]:
        return _decorator.blocking(self, work)

    def __enter__(self) -> Lease:
        lease = self.acquire()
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


class RLock:
    """A lock that its thread can enter again. After a loss, entering raises LostError."""

    def __init__(self, handle: Handle, request: Request, reentries: Reentries[Lease]) -> None:
        self._lock = Lock(handle, request)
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
