"""What the leader runners add to the behaviour that the conformance scenarios check."""

import asyncio
import queue

import pytest
from conftest import PATIENCE, run_python

import lockbroker
from lockbroker import aio


def is_led(client, name):
    try:
        client.campaign(name, wait=0).acquire().release()
    except lockbroker.BusyError:
        return True
    return False


def test_a_runner_leads_again_after_a_loss_and_a_failure(client, name, caplog):
    events, terms = queue.SimpleQueue(), iter(["revoke", "fail", "work"])

    def started(lease):
        match next(terms):
            case "revoke":
                client.revoke(name)
            case "fail":
                raise KeyError
            case "work":
                events.put("working")
                lease.wait_lost()
                events.put(("told", is_led(client, name)))

    def stopped(cause):
        events.put((type(cause), is_led(client, name)))

    with client.lead(name, started, stopped) as runner:
        assert events.get(timeout=PATIENCE) == (lockbroker.LostError, True)
        assert events.get(timeout=PATIENCE) == (KeyError, True)
        assert events.get(timeout=PATIENCE) == "working"
        assert not runner.wait(0.01)
    assert events.get_nowait() == ("told", True)
    assert events.get_nowait() == (lockbroker.WaitCancelledError, True)
    assert not is_led(client, name)
    assert "steps down" in caplog.text


def test_a_mismatch_ends_a_runner(client, address, name):
    with client.semaphore(name, 2):
        with pytest.raises(lockbroker.MismatchError):
            client.lead(name, print).wait(PATIENCE)
        with pytest.raises(lockbroker.MismatchError):
            asyncio.run(aio.Client(address).lead(name, print))


def test_ctrl_c_steps_down(client, address, name):
    program = f"""
        import os, signal, threading, lockbroker

        signal.signal(signal.SIGINT, signal.default_int_handler)
        main = threading.get_ident()
        started = lambda _: threading.Timer(0.2, signal.pthread_kill, [main, signal.SIGINT]).start()
        try:
            lockbroker.Client().lead({name!r}, started, lambda cause: print(cause.kind)).wait()
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert run_python(program, address).stdout == "cancelled\ninterrupted\n"
    assert not is_led(client, name)


def test_cancellations_release_nothing_until_the_work_has_ended(client, address, name):
    async def scene():
        working, cleaning, may_end, over = (asyncio.Event() for _ in range(4))

        async def started(lease):
            working.set()
            try:
                await asyncio.Future()
            finally:
                cleaning.set()
                await may_end.wait()

        async def stopped(cause):
            assert isinstance(cause, asyncio.CancelledError)
            assert is_led(client, name)
            over.set()

        async with aio.Client(address) as other:
            runner = asyncio.create_task(other.lead(name, started, stopped))
            await working.wait()
            runner.cancel()
            await cleaning.wait()
            runner.cancel()
            await asyncio.wait([runner])
            assert runner.cancelled()
            assert is_led(client, name)
            may_end.set()
            await over.wait()
            async with other.campaign(name):
                pass

    asyncio.run(asyncio.wait_for(scene(), PATIENCE))


def test_the_end_of_asyncio_run_steps_down(client, address, name):
    events = []

    async def main():
        working = asyncio.Event()
        runner = aio.Client(address).lead(name, lambda _: working.set(), events.append)
        task = asyncio.create_task(runner)
        await working.wait()
        return task

    asyncio.run(main())
    assert list(map(type, events)) == [asyncio.CancelledError]
    assert not is_led(client, name)
