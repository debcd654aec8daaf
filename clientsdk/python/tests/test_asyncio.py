"""What the asyncio API adds to the behaviour that the conformance scenarios check."""

import asyncio
import contextlib
import gc
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import PATIENCE, eventually, run_python

import lockbroker
from lockbroker import aio


@pytest.fixture
def play(address):
    """Runs a coroutine function with a client, and fails if the loop had anything to report."""

    async def main(scene):
        reports = []
        asyncio.get_running_loop().set_exception_handler(lambda _, report: reports.append(report))
        async with aio.Client(address) as client:
            await asyncio.wait_for(scene(client), PATIENCE)
        assert not reports
        assert asyncio.all_tasks() == {asyncio.current_task()}

    return lambda scene: asyncio.run(main(scene))


async def be_revoked(client, name):
    await client.revoke(name)
    await asyncio.Future()


def test_a_loss_interrupts_nested_blocks_and_not_what_follows(play, name):
    async def scene(client):
        with pytest.raises(lockbroker.LostError, match="revoked"):
            async with client.rlock(name), client.rlock(name), client.lock(name + "/inner"):
                await be_revoked(client, name)
        async with client.lock([name, name + "/inner"]):
            pass
        assert sys.version_info < (3, 11) or not asyncio.current_task().cancelling()

    play(scene)


def test_a_swallowed_interruption_is_still_raised(play, name):
    async def scene(client):
        async with client.lock(name):
            with contextlib.suppress(asyncio.CancelledError):
                await be_revoked(client, name)

    with pytest.raises(lockbroker.LostError):
        play(scene)


@pytest.mark.skipif(sys.version_info < (3, 11), reason="tasks count cancellations from 3.11 on")
def test_a_cancellation_that_meets_a_loss_is_kept(play, name):
    async def hold(client):
        task = asyncio.current_task()
        async with client.lock(name) as lease:
            lease.on_lost(lambda _: task.cancel())
            await be_revoked(client, name)

    async def scene(client):
        task = asyncio.create_task(hold(client))
        await asyncio.wait([task])
        assert task.cancelled()

    play(scene)


def test_a_cancelled_block_releases(play, name):
    async def hold(client):
        async with client.lock(name, ttl=3600):
            asyncio.current_task().cancel()
            await asyncio.Future()

    async def scene(client):
        await asyncio.wait([asyncio.create_task(hold(client))])
        await client.lock(name, wait=0).acquire()

    play(scene)


def test_a_plain_lease_cancels_nothing(play, name):
    async def scene(client):
        lease = await client.lock(name).acquire()
        assert not await lease.wait_lost(0.01)
        await client.revoke(name)
        assert await lease.wait_lost()
        await asyncio.sleep(0.01)

    play(scene)


def test_rlock_does_not_pass_to_a_child_task(play, name):
    async def scene(client):
        async with client.rlock(name) as outer:
            async with client.rlock(name) as inner:
                assert inner is outer
            assert outer.held
            with pytest.raises(lockbroker.BusyError):
                await asyncio.create_task(client.rlock(name, wait=0).__aenter__())

    play(scene)


def test_a_released_lease_is_not_kept(play, name):
    async def scene(client):
        async with client.lock(name) as lease:
            driver = weakref.ref(lease._driver)
        del lease
        await client.health()
        gc.collect()
        assert driver() is None

    play(scene)


def test_both_styles_work_in_one_process(play, client, name):
    def block(worker):
        for _ in range(50):
            with client.lock(f"{name}/{worker}"):
                client.health()

    async def scene(other):
        threads = asyncio.gather(*(asyncio.to_thread(block, worker) for worker in range(2)))
        while not threads.done():
            async with other.lock(name):
                await other.health()
        await threads

    play(scene)


def test_a_client_and_its_leases_outlive_their_loops(address, name):
    client = aio.Client(address)
    lease = asyncio.run(client.lock(name).acquire())

    async def count():
        for _ in range(20):
            async with client.lock(name + "/shared"):
                assert await client.check(name, lease.token)

    with ThreadPoolExecutor(4) as pool:
        for job in [pool.submit(asyncio.run, count()) for _ in range(4)]:
            job.result()
    asyncio.run(lease.release())
    asyncio.run(client.close())


def test_a_blocked_loop_keeps_its_lock(play, client, name):
    async def scene(other):
        async with other.lock(name, ttl=2):
            with pytest.raises(lockbroker.BusyError):
                client.lock(name, wait=3).acquire()  # It blocks the loop.

    play(scene)


@pytest.mark.parametrize("waiting", [True, False], ids=["a wait", "a block"])
def test_a_task_whose_loop_has_closed_keeps_no_lock(client, address, name, waiting):
    loop = asyncio.new_event_loop()
    loop.set_exception_handler(lambda *_: None)
    lock = aio.Client(address).lock(name, ttl=1, on_position=lambda _: loop.stop())

    async def hold():
        async with lock:
            loop.stop()
            await asyncio.Future()

    with client.lock(name) if waiting else contextlib.nullcontext():
        task = loop.create_task(hold())
        loop.run_forever()
        loop.close()
    client.lock(name, wait=PATIENCE).acquire().release()
    task.get_coro().close()  # as when it is collected


def test_a_block_is_not_entered_if_the_lock_is_already_lost(play, client, name):
    async def scene(other):
        holder = client.lock(name).acquire()

        def block_the_loop(_):
            holder.release()
            client.revoke(name)
            eventually(lambda: any(lease.lost for lease in other._sessions.session()._members))

        with pytest.raises(lockbroker.LostError):
            async with other.lock(name, on_position=block_the_loop):
                pytest.fail("entered")

    play(scene)


def test_the_end_of_asyncio_run_releases_what_tasks_hold(client, address, name):
    program = f"""
        import asyncio, lockbroker.aio

        async def hold(inside):
            async with lockbroker.aio.Client() as client, client.lock({name!r}, ttl=3600):
                inside.set()
                await asyncio.Future()

        async def main():
            inside = asyncio.Event()
            task = asyncio.create_task(hold(inside))
            await inside.wait()
            return task

        asyncio.run(main())
    """
    assert run_python(program, address).stderr == ""
    eventually(lambda: not client.inspect(name).holders)
