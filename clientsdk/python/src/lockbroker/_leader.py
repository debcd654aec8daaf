"""The leader runner for threads."""

import contextvars
import threading
from collections.abc import Callable

from lockbroker._campaign import Campaign
from lockbroker._lease import Lease
from lockbroker._lock import Lock
from lockbroker._runtime.log import logger
from lockbroker._scope import Lasting
from lockbroker.errors import ClosedError, LockBrokerError, WaitCancelledError


class LeaderRunner:
    """A campaign that is under way. Leaving a `with` block cancels it, and waits for its end."""

    def __init__(
        self,
        name: str,
        lock: Lock,
        started: Callable[[Lease], object],
        stopped: Callable[[BaseException], object] | None,
    ) -> None:
        self._name = name
        self._lock = lock
        self._started = started
        self._stopped = stopped
        self._campaign = Campaign(name)
        self._lease: Lease | None = None
        self._cancelled = threading.Event()
        self._ended = threading.Event()
        self._error: BaseException | None = None
        run = contextvars.copy_context().run
        threading.Thread(target=run, args=[self._main], name=f"lead {name}", daemon=True).start()

    def cancel(self) -> None:
        """Leaves the queue, or steps down. It does not wait."""
        self._cancelled.set()
        self._lock.cancel()
        if lease := self._lease:
            lease._signal_loss("its leader steps down")

    def wait(self, timeout: float | None = None) -> bool:
        """Says whether the runner has ended, and raises the error that ended it, if one did.

        An exception such as KeyboardInterrupt cancels the runner, and waits for it first.
        """
        self._campaign.refuse_if_inherited()
        try:
            ended = self._ended.wait(timeout)
        except BaseException:
            self.cancel()
            self._ended.wait()
            raise
        if ended and self._error:
            raise self._error
        return ended

    def __enter__(self) -> "LeaderRunner":
        return self

    def __exit__(self, *_: object) -> None:
        if not self._campaign.is_inherited():
            self.cancel()
            self.wait()

    def _main(self) -> None:
        try:
            self._try_to_lead()
            while not self._cancelled.wait(self._campaign.pause()):
                self._try_to_lead()
        except WaitCancelledError:
            pass
        except BaseException as error:
            self._error = error
            if not isinstance(error, ClosedError):  # Nobody may be waiting to hear of it.
                logger.error("the campaign for %r has ended: %r", self._name, error)
        finally:
            self._ended.set()

    def _try_to_lead(self) -> None:
        try:
            lease = self._lease = self._lock.acquire()
        except LockBrokerError as error:
            self._campaign.failed(error)
            return
        try:
            if not self._cancelled.is_set():
                self._lead(lease)
        finally:
            lease._let_go()

    def _lead(self, lease: Lease) -> None:
        self._campaign.won()
        failure = None
        try:
            with Lasting(lease._driver):
                self._started(lease)
            lease.wait_lost()
        except BaseException as error:
            failure = error
        cause = self._campaign.cause_of_end(lease, failure)
        lease.wait_lost()
        if self._cancelled.is_set() and cause is lease._driver.loss():
            cause = WaitCancelledError(f"the campaign for {self._name!r} was cancelled")
        try:
            if self._stopped:
                self._stopped(cause)
        except Exception:
            self._campaign.stopped_failed()
        if not isinstance(cause, Exception):
            raise cause
