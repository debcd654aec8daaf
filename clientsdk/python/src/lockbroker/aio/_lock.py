"""Taking a lock, for asyncio."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Coroutine
from types import TracebackType
from typing import Any

from lockbroker import _decorator
from lockbroker._base import Reentrant, Reentries
from lockbroker._decorator import P, R
from lockbroker._driver import Driver
from lockbroker._entries import Entries
from lockbroker._protocol.rules import WITHDRAW_GRACE
from lockbroker._request import Request
from lockbroker._session import Handle
from lockbroker.aio._block import Block
from lockbroker.aio._lease import Lease
from lockbroker.aio._waiting import until


def _current_task() -> "asyncio.Task[Any]":
    if task := asyncio.current_task():
        return task
    raise RuntimeError("a lock must be entered inside a task")


def _leaver() -> object:
    try:
        return asyncio.current_task()
    except RuntimeError:  # The task is being collected, and its loop has gone.
        return None


class Lock:
    """A request for a lock, which any number of tasks can make any number of times.

    A loss interrupts an `async with` block at its next await, and the block raises LostError.
    As a decorator, it runs each call of an async function in such a block.
    """

    def __init__(self, handle: Handle, request: Request) -> None:
        self._handle = handle
        self._request = request
        self._entries: Entries[Block] = Entries()

    @property
    def lease(self) -> Lease:
        """The lease of the block, or decorated call, that this task is in."""
        return self._entries.innermost(asyncio.current_task()).lease

    async def acquire(self) -> Lease:
        """Waits for the lock. If cancelled, it leaves the queue first. No loss cancels the task."""
        loop = asyncio.get_running_loop()
        driver = Driver(self._handle.session(), self._request)
        driver.is_deserted = loop.is_closed
        try:
            driver.reactor.post(driver.start)
            while not driver.report_position():
                await until(driver, driver.has_news)
        except BaseException as error:
            driver.reactor.post(driver.release)
            if not isinstance(error, GeneratorExit):  # Then the task is being collected.
                await until(driver, driver.is_done, WITHDRAW_GRACE)
            raise
        driver.is_deserted = bool  # Any loop can release it now.
        return Lease(driver)

    def __call__(self, work: Callable[P, Awaitable[R]]) -> Callable[P, Coroutine[Any, Any, R]]:
        return _decorator.awaiting(self, work)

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
        await self._entries.pop(_leaver()).leave(error)


class RLock:
    """A lock that its task can enter again. A task that it starts is another contender."""

    def __init__(self, handle: Handle, request: Request, reentries: Reentries[Lease]) -> None:
        self._lock = Lock(handle, request)
        self._name = request.name
        self._reentries = reentries
        self._entries: Entries[tuple[Lease, tuple[Reentrant, Block] | None]] = Entries()

    @property
    def lease(self) -> Lease:
        """See `Lock.lease`."""
        return self._entries.innermost(asyncio.current_task())[0]

    def __call__(self, work: Callable[P, Awaitable[R]]) -> Callable[P, Coroutine[Any, Any, R]]:
        return _decorator.awaiting(self, work)

    async def __aenter__(self) -> Lease:
        task = _current_task()
        key = (self._name, os.getpid(), task)
        if lease := self._reentries.get(key):
            lease._reenter()
            self._entries.push(task, (lease, None))
        else:
            lease = await self._lock.acquire()
            self._entries.push(task, (lease, (key, Block(lease, task))))
            self._reentries[key] = lease
        return lease

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        lease, outermost = self._entries.pop(_leaver())
        if outermost:
            key, block = outermost
            del self._reentries[key]
            await block.leave(error)
        else:
            lease._raise_loss_on_exit(error)
