"""Lets a task on any event loop wait for the reactor."""

import asyncio
import contextlib
from collections.abc import Callable
from functools import partial

from lockbroker._runtime.native import Job
from lockbroker._runtime.observable import Observable
from lockbroker._runtime.reactor import Reactor

# What is to run on each loop. Waking one costs a system call, so that is done once in a turn.
_due: dict[tuple[Reactor, asyncio.AbstractEventLoop], list[Job]] = {}


def call_on(reactor: Reactor, loop: asyncio.AbstractEventLoop, job: Job) -> None:
    """For the reactor to call."""
    if (jobs := _due.get((reactor, loop))) is None:
        jobs = _due[reactor, loop] = []
        reactor.defer(partial(_wake, reactor, loop))
    jobs.append(job)


def _wake(reactor: Reactor, loop: asyncio.AbstractEventLoop) -> None:
    with contextlib.suppress(RuntimeError):  # The loop is closed, and its tasks will never run.
        loop.call_soon_threadsafe(_run_all, _due.pop((reactor, loop)))


def _run_all(jobs: list[Job]) -> None:
    for job in jobs:
        job()


async def until(
    subject: Observable, condition: Callable[[], object], timeout: float | None = None
) -> None:
    loop = asyncio.get_running_loop()
    met = loop.create_future()

    def finish() -> None:
        if not met.done():
            met.set_result(None)

    def observer() -> None:
        if condition():
            call_on(subject.reactor, loop, finish)

    timer = None if timeout is None else loop.call_later(min(timeout, 9e9), finish)
    subject.observers.append(observer)
    try:
        if not condition() and subject.reactor.can_be_awaited():
            await met
    finally:
        subject.observers.remove(observer)
        if timer:
            timer.cancel()
