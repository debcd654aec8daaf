"""Finds the `asyncio.timeout` blocks that a task is in, which asyncio itself does not tell."""

import asyncio
import gc
import math
from collections.abc import Iterator
from types import MethodType
from typing import Any


async def time_left(task: "asyncio.Task[Any]") -> float:
    """For that task to await. With no timeout, it is infinite."""
    loop = task.get_loop()
    found: asyncio.Future[float] = loop.create_future()

    def look() -> None:
        now = loop.time()
        if not found.done():
            ahead = (when - now for when in _deadlines(task) if when and when > now)
            found.set_result(min(ahead, default=math.inf))

    loop.call_soon(look)
    return await found


def _deadlines(task: "asyncio.Task[Any]") -> Iterator[float | None]:
    """A coroutine that is suspended shows the collector the managers of its open blocks."""
    timeout: Any = getattr(asyncio, "Timeout", None)  # from Python 3.11 on
    coroutine: object = task.get_coro()
    while coroutine:
        for value in gc.get_referents(coroutine):
            manager: Any = value.__self__ if type(value) is MethodType else value
            if type(manager) is timeout:
                yield manager.when()
        coroutine = getattr(coroutine, "cr_await", None)
