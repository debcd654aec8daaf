"""A request for a lock, as the thread or task that waits for it sees it."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from lockbroker import _trace
from lockbroker._request import Request
from lockbroker._runtime.observable import Observable
from lockbroker._session import Session, closed_error, fork_error
from lockbroker.errors import ClosedError, LockBrokerError, WaitCancelledError

# A daemon thread that was told at once would print a traceback as the process ends.
_EXIT_NOTICE_AFTER = 1.0


class Waiter(Observable, ABC):
    """Callers make it and read it. The methods from `start` on run on the reactor."""

    def __init__(self, session: Session, request: Request, caller: str) -> None:
        """`caller` is the name of the thread or task."""
        super().__init__(session.reactor)
        self.session = session
        self.request = request
        self.granted = False
        self.overdue = False  # giving the lock up goes on, but nobody need wait for that
        self.done = False
        self.error: LockBrokerError | None = None  # why a wait or a release failed
        self.is_deserted: Callable[[], bool] = bool  # whether the caller can never run again
        self._caller = caller
        self._trace = _trace.current()

    def is_over(self) -> bool:
        return self.done or self.overdue

    def has_news(self) -> bool:
        return self.granted or self.done or self.overdue

    def report_position(self) -> bool:
        """Runs the caller's callback if it is due, and says whether the wait is over."""
        return self.has_news()

    def start(self) -> None:
        if self.session.closed:
            self.release(closed_error())
        elif not self.done:
            self.session.admit(self)
            self.session.brokers.when_known(self._start)

    @abstractmethod
    def release(self, why: LockBrokerError | None = None) -> None:
        """Gives up the lock or the wait. `why` is the error for a caller that is still waiting."""

    def withdraw(self) -> None:
        """Cancels the wait, unless the caller is getting the lock."""
        if not self.granted:
            self.release()

    def on_close(self) -> None:
        if not self.granted:
            self.release(closed_error())

    def on_exit(self) -> None:
        if not self.granted:
            self.notice_delay = _EXIT_NOTICE_AFTER
            self.release(ClosedError("the interpreter is exiting"))

    def on_inherited(self) -> None:
        self.error, self.done = fork_error(), True
        self.notify()

    def is_settled(self) -> bool:
        return self.done or self.granted

    @abstractmethod
    def _start(self) -> None: ...

    def _fail_wait(self, why: LockBrokerError | None) -> None:
        name = self.request.name
        self.error = self.error or why or WaitCancelledError(f"the wait for {name!r} was cancelled")

    def _warn_of_retry(self, why: object) -> None:
        text = "no broker took lock %r, so trying again: %r"
        self.session.reporter.warn(text, self.request.name, str(why))

    def _become_overdue(self) -> None:
        self.overdue = True
        self.notify()

    def _end(self) -> None:
        self.done = True
        self.session.dismiss(self)
        self.notify()
