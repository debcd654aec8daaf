"""The leader runner for asyncio."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from typing import NoReturn, TypeVar

from lockbroker._campaign import Campaign
from lockbroker._scope import Lasting
from lockbroker.aio._lease import Lease
from lockbroker.aio._lock import Lock
from lockbroker.errors import LockBrokerError

T = TypeVar("T")
Callback = Callable[[T], Awaitable[object] | object]

_winding_down: set["asyncio.Task[None]"] = set()  # A loop keeps only weak references to tasks.


async def run(
    name: str, lock: Lock, started: Callback[Lease], stopped: Callback[BaseException] | None
) -> NoReturn:
    campaign = Campaign(name)
    while True:
        try:
            lease = await lock.acquire()
        except LockBrokerError as error:
            campaign.failed(error)
        else:
            await _lead(campaign, lease, started, stopped)
        await asyncio.sleep(campaign.pause())


async def _lead(
    campaign: Campaign,
    lease: Lease,
    started: Callback[Lease],
    stopped: Callback[BaseException] | None,
) -> None:
    async def serve() -> None:
        with Lasting(lease._driver):
            await _call(started, lease)

    async def wind_down(cause: BaseException) -> None:
        await lease.wait_lost()
        await asyncio.wait([work])
        try:
            if stopped:
                await _call(stopped, cause)
        except Exception:
            campaign.stopped_failed()
        finally:
            await lease._let_go()

    def interrupt(_: object) -> None:
        if not getattr(work, "cancelling", bool)():  # as by asyncio.run; tasks say so from 3.11 on
            work.cancel()

    campaign.won()
    work = asyncio.create_task(serve())
    lease.on_lost(interrupt)
    try:
        await asyncio.wait([work])
        if not (failure := None if work.cancelled() else work.exception()):
            await lease.wait_lost()
    except asyncio.CancelledError as cancellation:
        failure = cancellation
    cause = campaign.cause_of_end(lease, failure)

    # As a task of its own, so that a second cancellation releases nothing under running work.
    ending = asyncio.create_task(wind_down(cause))
    _winding_down.add(ending)
    ending.add_done_callback(_winding_down.discard)
    try:
        await asyncio.wait([ending])
    except asyncio.CancelledError:
        if isinstance(cause, Exception):
            await asyncio.wait([ending])
        raise
    if not isinstance(cause, Exception):
        raise cause


async def _call(callback: Callback[T], argument: T) -> None:
    if inspect.isawaitable(result := callback(argument)):
        await result
