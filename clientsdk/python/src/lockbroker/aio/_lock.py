"""Taking a lock, for asyncio."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from types import TracebackType
from typing import Any

from lockbroker import _decorator, _scope
from lockbroker._base import Reentrant, Reentries
from lockbroker._decorator import P, R
from lockbroker._driver import Driver
from lockbroker._entries import Entries
from lockbroker._protocol.rules import WITHDRAW_GRACE, end_of, set_duration
from lockbroker._request import MAX_SECONDS, Request, Seconds
from lockbroker._runtime import frames
from lockbroker._session import Session, Sessions
from lockbroker._taking import Taking
from lockbroker._waiter import Waiter
from lockbroker.aio._block import Block
from lockbroker.aio._handle import Handle
from lockbroker.aio._lease import Lease
from lockbroker.aio._timeouts import time_left
from lockbroker.aio._waiting import until
from lockbroker.v1 import lock_pb2 as pb


def _current_task() -> "asyncio.Task[Any]":
    if task := asyncio.current_task():
        return task
    raise RuntimeError("a lock must be taken inside a task")


def _leaver() -> object:
    try:
        return asyncio.current_task()
    except RuntimeError:  # The task is being collected, and its loop has gone.
        return None


async def _wait(waiter: Waiter, loop: asyncio.AbstractEventLoop) -> None:
    waiter.is_deserted = loop.is_closed
    try:
        waiter.reactor.post(waiter.start)
        while not waiter.report_position():
            await until(waiter, waiter.has_news)
    except BaseException as error:
        waiter.reactor.post(waiter.release)
        if not isinstance(error, GeneratorExit):  # Then the task is being collected.
            await until(waiter, waiter.is_over, WITHDRAW_GRACE)
        raise
    waiter.is_deserted = bool  # Any loop can release it now.


class Lock:
    """A request for a lock, which any number of tasks can make any number of times.

    A loss interrupts an `async with` block at its next await, and the block raises LostError.
    As a decorator, it runs each call of an async function in such a block.
    """

    def __init__(self, sessions: Sessions, request: Request) -> None:
        self._sessions = sessions
        self._request = request
        self._entries: Entries[Block] = Entries()

    @property
    def lease(self) -> Lease:
        """The lease of the block, or decorated call, that this task is in."""
        return self._entries.innermost(asyncio.current_task()).lease

    async def acquire(self) -> Lease:
        """Waits for the lock. If cancelled, it leaves the queue first. No loss cancels the task."""
        session, task = self._sessions.session(), _current_task()
        driver = Driver(session, self._request, task.get_name(), await self._scope(session, task))
        await _wait(driver, task.get_loop())
        return Lease(driver)

    async def acquire_lease(self, ttl: Seconds) -> Handle:
        """As `lockbroker.Lock.acquire_lease`. If cancelled, it leaves the lock free."""
        session, task = self._sessions.session(), _current_task()
        scope, new_handle = await self._scope(session, task), partial(Handle, self._sessions)
        taking = Taking(session, self._request, task.get_name(), scope, ttl, new_handle)
        await _wait(taking, task.get_loop())
        return taking.collect()

    def __call__(self, work: Callable[P, Awaitable[R]]) -> Callable[P, Coroutine[Any, Any, R]]:
        return _decorator.awaiting(self, work)

    async def __aenter__(self) -> Lease:
        task = _current_task()
        lease = await self.acquire()
        lease._driver.block = frames.entering()
        self._entries.push(task, Block(lease, task))
        return lease

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        await self._entries.pop(_leaver()).leave(error)

    async def _scope(self, session: Session, task: "asyncio.Task[Any]") -> pb.Scope | None:
        scope = _scope.of(self._request, session, task)
        # In a deadlock the broker fails whoever would give up first, as the others could succeed.
        if scope and scope.blocked:
            left = await time_left(task)
            if left < min(end_of(self._request.message, "wait", 0), MAX_SECONDS):
                set_duration(scope.gives_up_in, left)
        return scope


class RLock:
    """A lock that its task can enter again. A task that it starts is another contender."""

    def __init__(self, sessions: Sessions, request: Request, reentries: Reentries[Lease]) -> None:
        self._lock = Lock(sessions, request)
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
            lease._driver.block = frames.entering()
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
