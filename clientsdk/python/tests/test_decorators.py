import asyncio
import contextlib
import functools
import inspect
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import is_free

from lockbroker import aio


def test_each_call_of_a_function_has_its_own_lease(client, name):
    lock = client.lock(name)

    @lock
    def report(day, *, loud=False):
        """Writes it."""
        assert client.check(name, lock.lease.token)
        return lock.lease.token

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(report, range(8)))) == 8
    assert report.__doc__ == "Writes it."
    assert str(inspect.signature(report)) == "(day, *, loud=False)"
    assert is_free(client, name)
    with pytest.raises(RuntimeError, match="not entered"):
        _ = lock.lease


def test_a_reentrant_function_can_call_itself(client, name):
    @client.rlock(name, wait=0)
    def depth(levels):
        return 1 + depth(levels - 1) if levels else 0

    assert depth(3) == 3


@pytest.mark.parametrize("kind", ["lock", "rlock"])
def test_an_async_function_is_locked_while_it_runs(client, address, name, kind):
    lock = getattr(aio.Client(address), kind)(name)

    @lock
    async def report():
        await asyncio.sleep(0)
        return client.check(name, lock.lease.token)

    assert inspect.iscoroutinefunction(report)
    assert asyncio.run(report())
    assert is_free(client, name)


def test_work_that_would_run_outside_the_lock_is_refused(client, address, name):
    async def coroutine():
        raise AssertionError

    def generator():
        yield

    lock, async_lock = client.lock(name), aio.Client(address).lock(name)
    for attempt, cause in [
        (lambda: lock(coroutine), "aio.Client"),
        (lambda: lock(functools.wraps(coroutine)(lambda: coroutine()))(), "aio.Client"),
        (lambda: lock(generator), "generator"),
        (lambda: async_lock(contextlib.contextmanager(generator)), "generator"),
        (lambda: asyncio.run(async_lock(int)()), "plain function"),
    ]:
        with pytest.raises(TypeError, match=cause):
            attempt()
