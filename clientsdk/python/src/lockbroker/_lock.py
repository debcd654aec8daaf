"""Taking a lock, for threads."""

import asyncio
import threading
from types import TracebackType

from lockbroker import _process
from lockbroker._base import Entries, Reentries
from lockbroker._driver import Driver
from lockbroker._lease import Lease
from lockbroker._protocol.rules import WITHDRAW_GRACE
from lockbroker._request import Request
from lockbroker._session import Session


def loop_of(session: Session) -> asyncio.AbstractEventLoop:
    """Returns the loop on which a blocking call can have its work done."""
    _process.refuse_to_block_the_loop()
    loop = session.loop or _process.background_loop()
    session.bind(loop)
    return loop


class Lock:
    """A request for a lock, which any number of threads can make any number of times.

    Leaving a `with` block releases the lock, and raises LostError if it did not last. A release
    that no broker confirms is no error there: the work was protected, and the lock will free.
    """

    def __init__(self, session: Session, request: Request) -> None:
        self._session = session
        self._request = request
        self._waiting: set[Driver] = set()
        self._cancelled = False
        self._entries: Entries[Lease] = Entries()

    def acquire(self) -> Lease:
        """Waits for the lock. An exception such as KeyboardInterrupt leaves the queue first."""
        loop = loop_of(self._session)
        driver = Driver(self._session, self._request)
        self._waiting.add(driver)
        try:
            loop.call_soon_threadsafe(driver.withdraw if self._cancelled else driver.start)
            while not driver.report_position():
                driver.block_until(driver.has_news)
        except BaseException:
            loop.call_soon_threadsafe(driver.release)
            driver.block_until(lambda: driver.done, WITHDRAW_GRACE)
            raise
        finally:
            self._waiting.discard(driver)
        return Lease(driver, loop)

    def cancel(self) -> None:
        """Makes every wait on this object, now or later, raise WaitCancelledError.

        Any thread or signal handler may call it. It does not touch a lock that is held.
        """
        self._cancelled = True
        for driver in self._waiting.copy():
            if self._session.loop and not _process.forked:
                self._session.loop.call_soon_threadsafe(driver.withdraw)

    def __enter__(self) -> Lease:
        lease = self.acquire()
        self._entries.push(threading.current_thread(), lease)
        return lease

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        lease = self._entries.pop(threading.current_thread())
        lease._let_go()
        lease._raise_loss_on_exit(error)


class RLock:
    """A lock that its thread can enter again. After a loss, entering raises LostError."""

    def __init__(self, session: Session, request: Request, reentries: Reentries[Lease]) -> None:
        self._lock = Lock(session, request)
        self._name = request.name
        self._reentries = reentries
        self._entries: Entries[tuple[Lease, threading.Thread | None]] = Entries()

    def cancel(self) -> None:
        """See `Lock.cancel`."""
        self._lock.cancel()

    def __enter__(self) -> Lease:
        thread = threading.current_thread()
        if lease := self._reentries.get((self._name, thread)):
            lease._reenter()
            self._entries.push(thread, (lease, None))
        else:
            lease = self._reentries[self._name, thread] = self._lock.acquire()
            self._entries.push(thread, (lease, thread))
        return lease

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        lease, outermost_of = self._entries.pop(threading.current_thread())
        if outermost_of:
            del self._reentries[self._name, outermost_of]
            lease._let_go()
        lease._raise_loss_on_exit(error)
