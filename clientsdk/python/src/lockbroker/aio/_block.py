"""An `async with` block that a loss interrupts."""

import asyncio
import sys
from typing import Any

from lockbroker.aio._lease import Lease
from lockbroker.aio._waiting import call_on


class Block:
    """Cancels the task on a loss, and turns that into LostError, much as asyncio.timeout does."""

    def __init__(self, lease: Lease, task: "asyncio.Task[Any]") -> None:
        self.lease = lease
        self.task = task
        self._open = True
        self._interrupted = False
        self._earlier_cancels = task.cancelling() if sys.version_info >= (3, 11) else 0
        driver = lease._driver
        driver.is_deserted = self._is_deserted
        driver.observers.append(self._observe)
        if driver.lost:  # The loop was too busy to enter the block in time.
            self._open = False
            lease._ask_to_release()
            raise driver.lost

    def _is_deserted(self) -> bool:
        return self.task.get_loop().is_closed() and not self.task.done()

    def _observe(self) -> None:
        if self.lease._driver.lost:
            call_on(self.lease._driver.reactor, self.task.get_loop(), self._interrupt)

    def _interrupt(self) -> None:
        if self._open and not self._interrupted:
            self._interrupted = self.task.cancel()

    async def leave(self, error: BaseException | None) -> None:
        self._open = False
        self.lease._driver.is_deserted = bool
        self.lease._driver.observers.remove(self._observe)
        only_by_the_loss = self._interrupted
        if sys.version_info >= (3, 11) and self._interrupted:
            only_by_the_loss = self.task.uncancel() <= self._earlier_cancels
        cancelled = isinstance(error, asyncio.CancelledError)
        await self.lease._let_go()
        self.lease._raise_loss_on_exit(None if cancelled and only_by_the_loss else error)
