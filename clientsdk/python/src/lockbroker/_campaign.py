"""What the blocking and asyncio leader runners share: when to go on, and what to say."""

import os

from lockbroker._base_lease import BaseLease
from lockbroker._runtime import clock
from lockbroker._runtime.log import logger
from lockbroker._session import fork_error, jitter
from lockbroker.errors import DeadlockError, LockBrokerError, LostError

_FINAL = ("invalid", "denied", "mismatch", "closed", "cancelled")
_MIN_PAUSE, _MAX_PAUSE = 0.1, 5.0


class Campaign:
    def __init__(self, name: str) -> None:
        self._name = name
        self._pid = os.getpid()
        self._pause = _MIN_PAUSE
        self._won_at: float | None = None
        self._complaint = ""

    def is_inherited(self) -> bool:
        return self._pid != os.getpid()

    def refuse_if_inherited(self) -> None:
        if self.is_inherited():
            raise fork_error()

    def won(self) -> None:
        self._won_at, self._complaint = clock.now(), ""

    def failed(self, error: LockBrokerError) -> None:
        """The request for the lead failed. It raises an error that no later one would escape."""
        if error.kind in _FINAL or isinstance(error, DeadlockError):
            raise error
        if error.kind != self._complaint:
            self._complaint = error.kind
            logger.warning("the campaign for %r failed, and goes on: %r", self._name, str(error))

    def cause_of_end(self, lease: BaseLease, error: BaseException | None) -> BaseException:
        """`error` is what `started` raised. The work is told, if it has not been."""
        if error is None:
            return lease._why_not_held()
        if isinstance(error, Exception) and (lease.held or not isinstance(error, LostError)):
            logger.error("the leader of %r failed, and steps down", self._name, exc_info=error)
        lease._signal_loss("its leader steps down")
        return error

    def stopped_failed(self) -> None:
        logger.exception("the stopped callback of %r failed", self._name)

    def pause(self) -> float:
        """How long to wait before the next request. It grows unless a lead has lasted."""
        self.refuse_if_inherited()
        if self._won_at is not None and clock.now() - self._won_at > _MAX_PAUSE:
            self._pause = _MIN_PAUSE
        pause, self._pause, self._won_at = self._pause, min(self._pause * 2, _MAX_PAUSE), None
        return pause * (1 - jitter() / 2)
