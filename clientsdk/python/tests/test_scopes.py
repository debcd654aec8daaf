"""Which of Python's ways to hold a lock are certain to last while their holder waits."""

import asyncio
import contextlib
import contextvars
import gc
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import PATIENCE, eventually, is_free, run_python

import lockbroker
from lockbroker import aio
from lockbroker.testing import dev_broker

NOTHING = (False, [])


def sent_for(lease):
    scope = lease._driver.machine._scope
    return (scope.blocked, [held.name for held in scope.holds]) if scope else NOTHING


@pytest.fixture
def scope(client, name):
    """Makes a request, and returns whether it said that it was blocked, and what it held."""

    def ask(client=client, **options):
        with client.lock(name + "/inner", **options) as lease:
            return sent_for(lease)

    return ask


@pytest.fixture
def task_scope(address, name):
    async def ask(**options):
        async with aio.Client(address).lock(name + "/inner", **options) as lease:
            return sent_for(lease)

    return ask


@contextlib.contextmanager
def wrapped(manager):
    with manager:
        yield


@contextlib.asynccontextmanager
async def wrapped_for_tasks(manager):
    async with manager:
        yield


def test_blocks_that_enclose_the_wait_are_certain(client, name, scope):
    for lock in (client.lock(name), client.rlock(name)):
        for manager in (lock, wrapped(lock), wrapped(wrapped(lock))):
            with manager:
                assert scope() == (True, [name])
            assert scope() == NOTHING
        assert lock(scope)() == wrapped(lock)(scope)() == (True, [name])


def test_a_block_in_a_long_function_is_certain(address, client, name, scope, task_scope):
    """Its jumps and constants need instructions of more than one word."""
    filler = "; ".join(f"_ = {number}" for number in range(300))
    program = f"""if True:
        def blocking(lock):
            with lock:
                {filler}
                return scope()

        async def awaiting(lock):
            "This takes the place of None as the first constant."
            {filler}
            async with lock:
                {filler}
                return await task_scope()
    """
    exec(program, defined := {"scope": scope, "task_scope": task_scope})
    assert defined["blocking"](client.lock(name)) == (True, [name])
    assert asyncio.run(defined["awaiting"](aio.Client(address).lock(name))) == (True, [name])


def test_only_the_certain_holds_are_sent_if_there_are_some(client, name, scope):
    bare = client.lock(name + "/bare").acquire()
    assert scope() == (False, [bare.name])
    with client.lock([name, name + "/too"]):
        assert scope() == (True, [name, name + "/too"])
        assert scope(fail_on_deadlock=True) == (True, [name, name + "/too", bare.name])
        assert scope(wait=0) == NOTHING
    bare.release()


def test_what_another_thread_could_leave_is_not_certain(client, name, scope):
    lock = client.lock(name)
    for manager in (lambda: lock, lambda: wrapped(lock)):
        with contextlib.ExitStack() as stack:
            stack.enter_context(manager())
            assert scope() == (False, [name])
        (entered := manager()).__enter__()
        assert scope() == (False, [name])
        entered.__exit__(None, None, None)


def test_a_generators_block_is_certain_only_while_it_runs(client, name, scope):
    def rows():
        with client.lock(name):
            while True:
                yield scope()

    with contextlib.closing(rows()) as generator:
        for _ in range(2):
            assert next(generator) == (True, [name])
            assert scope() == (False, [name])


def test_a_wait_for_a_generator_that_another_thread_ends_succeeds(client, name):
    def rows():
        with client.lock(name):
            yield

    next(generator := rows())
    closer = threading.Timer(3, generator.close)
    closer.start()
    client.lock(name).acquire().release()
    closer.join()


def test_a_forgotten_generator_gives_its_lock_up(client, name):
    lock = client.lock(name)

    def rows(cycle):
        with lock:
            yield cycle

    cycle = []
    cycle.append(rows(cycle))
    next(cycle[0])
    del cycle
    gc.collect()
    eventually(lambda: is_free(client, name))


def test_another_thread_inherits_only_with_the_context(client, name, scope):
    with client.lock(name), ThreadPoolExecutor(1) as pool:
        assert pool.submit(contextvars.Context().run, scope).result() == NOTHING
        assert pool.submit(contextvars.copy_context().run, scope).result() == (False, [name])


def test_a_scope_has_live_locks_of_the_same_brokers(client, address, name, scope):
    with dev_broker() as elsewhere, client.lock(name) as lease:
        with lockbroker.Client(address) as same, lockbroker.Client(elsewhere) as other:
            assert (scope(same), scope(other)) == ((True, [name]), NOTHING)
        lease.release()
        assert scope() == NOTHING
    lease = client.lock(name).acquire()
    client.revoke(name)
    assert lease.wait_lost(PATIENCE)
    assert scope() == NOTHING
    lease._let_go()


def test_the_client_can_say_that_every_hold_counts(address, name, scope):
    with lockbroker.Client(address, fail_on_deadlock=True) as client:
        lease = client.lock(name).acquire()
        assert scope(client) == (True, [name])
        assert scope(client, fail_on_deadlock=False) == (False, [name])
        lease.release()


def test_a_scope_is_bounded_and_keeps_its_blocks(client, name, scope):
    names = [f"{name}/{i}".ljust(512, "x") for i in range(164)]
    with client.lock(name):
        leases = [client.lock(each).acquire() for each in names[:100]]
        assert scope() == (True, [name])
        assert 60 < len(scope(fail_on_deadlock=True)[1]) <= 64
        with client.lock(names[100:]) as largest:
            assert sent_for(largest) == NOTHING
    for lease in leases:
        lease.release()


def test_a_task_is_blocked_only_by_its_own_blocks(address, client, name, task_scope):
    async def rows(lock):
        async with lock:
            yield await task_scope()

    async def main():
        for lock in (aio.Client(address).lock(name), aio.Client(address).rlock(name)):
            for manager in (lock, wrapped_for_tasks(lock)):
                async with manager:
                    assert await task_scope() == (True, [name])
                    assert await asyncio.create_task(task_scope()) == (False, [name])
            assert await lock(task_scope)() == (True, [name])
            async with contextlib.aclosing(rows(lock)) as generator:
                assert await anext(generator) == (True, [name])
                assert await task_scope() == (False, [name])

    asyncio.run(main())
    with client.lock(name):  # The loop could stop, and go on after the block.
        assert asyncio.run(task_scope()) == (False, [name])


@pytest.mark.skipif(sys.version_info < (3, 12), reason="tasks cannot be eager")
def test_an_eager_task_is_not_blocked_by_its_parent(address, name, task_scope):
    async def main():
        asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
        async with aio.Client(address).lock(name):
            assert await asyncio.create_task(task_scope()) == (False, [name])

    asyncio.run(main())


@pytest.mark.skipif(sys.version_info < (3, 11), reason="asyncio has no timeout")
@pytest.mark.parametrize("handle", [False, True], ids=["a lease", "a handle"])
def test_the_task_with_a_timeout_is_the_one_that_fails(address, name, handle):
    a, b = name + "/a", name + "/b"

    async def hasty(client):
        async with asyncio.timeout(3600), client.lock(a), asyncio.timeout(PATIENCE):
            await (client.lock(b).acquire_lease(60) if handle else client.lock(b).acquire())

    async def main():
        async with aio.Client(address) as client, client.lock(b):
            task = asyncio.create_task(hasty(client))
            await anext(state async for state in client.watch(b) if state.waiters)
            async with client.lock(a):  # Of two that would never give up, this would fail.
                pass
            with pytest.raises(lockbroker.DeadlockError) as caught:
                await task
            return pickle.loads(pickle.dumps(caught.value))

    assert [step.name for step in asyncio.run(main()).cycle] == [b, a]


def test_a_leader_is_blocked_while_started_runs(client, address, name, scope, task_scope):
    seen = []
    with client.lead(name, lambda _: seen.append(scope())):
        eventually(lambda: seen)

    async def started(_):
        seen.append(await task_scope())
        leading.cancel()

    async def main():
        nonlocal leading
        leading = asyncio.current_task()
        with contextlib.suppress(asyncio.CancelledError):
            await aio.Client(address).lead(name, started)

    leading = None
    asyncio.run(main())
    assert seen == [(True, [name])] * 2


def test_a_deadlock_ends_a_runner(address, name):
    async def main():
        async with aio.Client(address) as client, client.campaign(name):
            with pytest.raises(lockbroker.DeadlockError):
                await client.lead(name, print)

    asyncio.run(asyncio.wait_for(main(), PATIENCE))


@pytest.mark.parametrize(
    "child",
    [
        "os.wait() if os.fork() else (ask(), os._exit(0))",
        "gevent.spawn(ask).get()",
    ],
    ids=["a fork", "a greenlet"],
)
def test_a_child_inherits_no_scope(address, name, child):
    program = f"""
        import gevent.monkey; gevent.monkey.patch_all()
        import os, gevent, lockbroker

        def ask():
            with client.lock({name!r} + "/inner") as lease:
                print(lease._driver.machine._scope is None, flush=True)

        client = lockbroker.Client(fail_on_deadlock=True)
        with client.lock({name!r}):
            {child}
            ask()
    """
    assert run_python(program, address).stdout == "True\nFalse\n"


def test_a_default_owner_ends_with_any_name_of_a_thread(client, name):
    def owner():
        with client.lock(name), pytest.raises(lockbroker.BusyError) as caught:
            client.lock(name, wait=0).acquire()
        return caught.value.holders[0].owner

    with ThreadPoolExecutor(1, "\ud800" + "é" * 300) as pool:
        assert pool.submit(owner).result().endswith("/?" + "é" * 31)
