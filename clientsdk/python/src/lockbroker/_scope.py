"""What a thread, greenlet or task holds, which its waits tell the broker, to find deadlocks."""

import weakref
from contextvars import ContextVar
from itertools import islice
from typing import TYPE_CHECKING, Any

from lockbroker._driver import Driver
from lockbroker._request import MAX_NAME, MAX_NAMES, Request
from lockbroker._runtime import frames
from lockbroker._session import Session
from lockbroker.v1 import lock_pb2 as pb

if TYPE_CHECKING:
    from asyncio import Task

# A lease may end anywhere, so it is never taken out, but only left out of the next value.
_leases: ContextVar[tuple["weakref.ref[Driver]", ...]] = ContextVar("lockbroker", default=())


def _live() -> list[Driver]:
    return [d for ref in _leases.get() if (d := ref()) and not (d.released or d.lost)]


def add(driver: Driver) -> None:
    held = [driver, *_live()]
    if len(held) > MAX_NAMES:
        held.sort(key=lambda driver: not driver.block)
        held.pop()
    _leases.set(tuple(map(weakref.ref, held)))


def of(request: Request, session: Session, task: "Task[Any] | None" = None) -> pb.Scope | None:
    """`task` is the one that will wait. With none, this thread or greenlet will."""
    held = _live()
    if not held or request.is_a_try:
        return None
    held = [driver for driver in held if driver.session.has_the_brokers_of(session)]
    certain = held if request.fail_on_deadlock else _certain(held, task)
    scope = pb.Scope(blocked=bool(certain))
    # With its scope, a request is about as small as the largest without one.
    room = MAX_NAMES * MAX_NAME - request.message.ByteSize()
    for lock in islice((lock for d in certain or held for lock in d.held_locks), MAX_NAMES):
        if (room := room - lock.ByteSize()) >= 0:
            scope.holds.append(lock)
    return scope if scope.holds else None


def _certain(held: list[Driver], task: "Task[Any] | None") -> list[Driver]:
    blocks = [driver for driver in held if driver.block and not driver.machine.max_hold]
    stuck = frames.stuck(task) if blocks else ()
    return [driver for driver in blocks if frames.is_among(driver.block, stuck)]


class Lasting:
    """A block within which a lease is not released, though the block does not end it."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver

    def __enter__(self) -> None:
        self._driver.block = frames.entering()

    def __exit__(self, *_: object) -> None:
        self._driver.block = ()
