"""The part of a lease that never waits, shared by the blocking and asyncio styles."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

from lockbroker import _scope
from lockbroker._driver import Driver
from lockbroker._runtime import clock
from lockbroker._runtime.native import Job
from lockbroker.errors import InvalidError, LostError, ReleasedError


class BaseLease(ABC):
    def __init__(self, driver: Driver) -> None:
        if not driver.granted or driver.machine.grant is None:
            raise driver.error or AssertionError("the wait ended with no outcome")
        self._driver = driver
        self._grant = driver.machine.grant
        self._downgrade_asked = False
        _scope.add(driver)

    def __repr__(self) -> str:
        return f"<Lease {self.name!r} token={self.token} held={self.held}>"

    @property
    def name(self) -> str:
        """The lock's name, or the first of several."""
        return self._driver.request.name

    @property
    def token(self) -> int:
        """The fencing token. Have whatever the lock protects refuse any below the highest seen."""
        return self._grant.token

    @property
    def tokens(self) -> tuple[int, ...]:
        """A token for each name, in the order of the request."""
        return self._grant.tokens

    @property
    def held(self) -> bool:
        """Whether the lock is held at this moment, even after a pause. Once false, it stays so."""
        return self._driver.held()

    @property
    def remaining(self) -> float:
        """The seconds until the lock is lost, unless it is renewed first."""
        return max(self._driver.machine.deadline - clock.now(), 0) if self.held else 0

    def ensure_held(self) -> None:
        """Raises LostError unless the lock is held. After a release it is a ReleasedError."""
        if not self.held:
            raise self._why_not_held()

    def on_lost(self, callback: Callable[[LostError], object]) -> None:
        """Calls back once when the lock is lost, or soon if it has been. A release is no loss.

        An asyncio lease calls back on the caller's loop, and under gevent any lease does so in a
        greenlet. Otherwise callbacks share one thread, so a slow one delays the next.
        """
        driver, run = self._driver, self._callback_runner()
        once = [callback]

        def observer() -> None:
            if driver.lost and once:
                run(partial(once.pop(), driver.lost))

        if driver.reactor.is_inherited() and (loss := driver.loss()):
            run(partial(callback, loss))
        else:
            driver.observers.append(observer)
            driver.reactor.post(observer)

    @abstractmethod
    def _callback_runner(self) -> Callable[[Job], object]: ...

    def _why_not_held(self) -> LostError:
        return self._driver.loss() or ReleasedError(f"lock {self.name!r} has been released")

    def _signal_loss(self, why: str) -> None:
        self._driver.reactor.post(partial(self._driver.signal_loss, why))

    def _is_over(self) -> bool:
        return self._driver.done or not self.held

    def _ask_to_release(self) -> bool:
        """Returns whether there is an answer to wait for."""
        driver = self._driver
        driver.block = ()
        if driver.done or driver.reactor.is_inherited():
            return False
        driver.reactor.post(driver.release)
        return True

    def _ask_to_downgrade(self) -> None:
        self.ensure_held()
        if not self._grant.can_downgrade:
            raise InvalidError(
                "only a fair, exclusive lock outside shared directories can be downgraded"
            )
        self._downgrade_asked = True
        self._driver.reactor.post(self._driver.downgrade)

    def _is_downgraded_or_over(self) -> bool:
        return self._driver.downgraded or self._is_over()

    def _reenter(self) -> None:
        self.ensure_held()
        if self._downgrade_asked:
            raise InvalidError(f"lock {self.name!r} has been downgraded, so it is not exclusive")

    def _raise_release_failure(self) -> None:
        if failure := self._driver.loss() or self._driver.error:
            raise failure

    def _raise_loss_on_exit(self, leaving: BaseException | None) -> None:
        """A loss outranks the block's own error, but not an exit, a Ctrl-C or a cancellation."""
        loss = self._driver.loss()
        if loss and loss is not leaving and isinstance(leaving, Exception | None):
            raise loss
