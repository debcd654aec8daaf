"""Runs each call of a function inside a lock's block."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

_ASYNC = "use a lock from lockbroker.aio.Client for an async function"


def blocking(lock: AbstractContextManager[object, None], work: Callable[P, R]) -> Callable[P, R]:
    _refuse_generator(work)
    if inspect.iscoroutinefunction(work):
        raise TypeError(_ASYNC)

    @functools.wraps(work)
    def locked(*args: P.args, **kwargs: P.kwargs) -> R:
        with lock:
            result = work(*args, **kwargs)
        if inspect.iscoroutine(result):  # Another decorator hid it. It would run with no lock.
            result.close()
            raise TypeError(_ASYNC)
        return result

    return locked


def awaiting(
    lock: AbstractAsyncContextManager[object, None], work: Callable[P, Awaitable[R]]
) -> Callable[P, Coroutine[Any, Any, R]]:
    _refuse_generator(work)

    @functools.wraps(work)
    async def locked(*args: P.args, **kwargs: P.kwargs) -> R:
        async with lock:
            result = work(*args, **kwargs)
            if not inspect.isawaitable(result):
                raise TypeError("use a lock from lockbroker.Client for a plain function")
            return await result

    return locked


def _refuse_generator(work: Callable[..., object]) -> None:
    inner = inspect.unwrap(work)
    if inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner):
        raise TypeError("a generator runs after its call has returned: enter the lock inside it")
