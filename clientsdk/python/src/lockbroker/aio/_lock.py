"""Taking a lock, for asyncio."""

import asyncio
from types import TracebackType
from typing import Any

from lockbroker._base import Entries, Reentries
from lockbroker._driver import Driver
from lockbroker._protocol.rules import WITHDRAW_GRACE
from lockbroker._request import Request
from lockbroker._session import Session
from lockbroker.aio._block import Block
from lockbroker.aio._lease import Lease


def _current_task() -> "asyncio.Task[Any]":
    if task := asyncio.current_task():
        return task
    raise RuntimeError("a lock must be entered inside a task")


class Lock:
    """A request for a lock, which any number of tasks can make any number of times.

    A loss interrupts an `async with` block at its next await, and the block raises LostError.
    """

    def __init__(self, session: Session, request: Request) -> None:
        self._session = session
        self._request = request
        self._entries: Entries[Block] = Entries()

    async def acquire(self) -> Lease:
        """Waits for the lock. If cancelled, it leaves the queue first. No loss cancels the task."""
        self._session.bind(asyncio.get_running_loop())
        driver = Driver(self._session, self._request)
        try:
            driver.start()
            while not driver.report_position():
                await driver.until(driver.has_news)
        except GeneratorExit:
            raise  # The task is being collected, and its loop has gone.
        except BaseException:
            driver.release_after_cancellation()
            await driver.until(lambda: driver.done, WITHDRAW_GRACE)
            raise
        return Lease(driver)

    async def __aenter__(self) -> Lease:
        task = _current_task()
        lease = await self.acquire()
        self._entries.push(task, Block(lease, task))
        return lease

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        await self._entries.pop(asyncio.current_task()).leave(error)


class RLock:
    """A lock that its task can enter again. A task that it starts is another contender."""

    def __init__(self, session: Session, request: Request, reentries: Reentries[Lease]) -> None:
        self._lock = Lock(session, request)
        self._name = request.name
        self._reentries = reentries
        self._entries: Entries[Block | Lease] = Entries()  # only the outermost is a Block

    async def __aenter__(self) -> Lease:
        task = _current_task()
        if lease := self._reentries.get((self._name, task)):
            lease._reenter()
            self._entries.push(task, lease)
        else:
            lease = self._reentries[self._name, task] = await self._lock.acquire()
            self._entries.push(task, Block(lease, task))
        return lease

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        entry = self._entries.pop(asyncio.current_task())
        if isinstance(entry, Block):
            del self._reentries[self._name, entry.task]
            await entry.leave(error)
        else:
            entry._raise_loss_on_exit(error)
