"""What handles add to the behaviour that the conformance scenarios check."""

import asyncio
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import PATIENCE, eventually, is_free, run_python, start_python

import lockbroker
from lockbroker import aio
from lockbroker.testing import dev_broker


def test_a_restored_handle_knows_nothing_until_it_is_renewed(client, name):
    taken = client.lock([name + "/é", name], unfair=True).acquire_lease(3600)
    restored = client.handle(taken.text)
    assert (restored.name, restored.held, restored.tokens) == (name + "/é", False, ())
    with pytest.raises(lockbroker.InvalidError, match="renewed"):
        _ = restored.token
    restored.renew()
    assert (restored.token, restored.held) == (taken.token, True)

    assert restored.release()
    with pytest.raises(lockbroker.ReleasedError):
        restored.renew()
    with pytest.raises(lockbroker.LostError, match="was lost"):
        taken.renew()
    assert not taken.held
    assert not restored.held


@pytest.mark.parametrize("text", [None, b"lb1.dA.eA", "lb1.dA.e", "lb1.dA._w", "lb1.dA.eA."])
def test_bad_text_is_refused_and_not_repeated(client, text):
    with pytest.raises(lockbroker.InvalidError, match="text") as caught:
        client.handle(text)
    assert "dA" not in str(caught.value)


def test_a_grant_that_its_task_never_gets_is_released(client, address, name):
    async def main():
        async with aio.Client(address) as other:
            task = asyncio.create_task(other.lock(name).acquire_lease(3600))
            await asyncio.sleep(0)
            members = other._sessions.session()._members
            eventually(lambda: any(each.granted for each in members.copy()))  # It blocks the loop.
            task.cancel()
            await asyncio.wait([task])

    asyncio.run(main())
    eventually(lambda: is_free(client, name))


def test_a_grant_after_its_loop_has_closed_is_released(client, address, name):
    loop = asyncio.new_event_loop()
    loop.set_exception_handler(lambda *_: None)
    with client.lock(name):
        task = loop.create_task(aio.Client(address).lock(name).acquire_lease(3600))
        loop.run_until_complete(asyncio.sleep(0))
        eventually(lambda: client.inspect(name).waiters)
        loop.close()
    client.lock(name, wait=PATIENCE).acquire().release()
    task.get_coro().close()


def test_closing_the_client_ends_a_wait(client, address, name):
    with client.lock(name), ThreadPoolExecutor(1) as pool:
        with lockbroker.Client(address) as other:
            wait = pool.submit(other.lock(name).acquire_lease, 3600)
            eventually(lambda: client.inspect(name).waiters)
        assert isinstance(wait.exception(), lockbroker.ClosedError)
    client.lock(name, wait=PATIENCE).acquire().release()


def test_ctrl_c_leaves_the_queue(client, address, name):
    program = f"""
        import signal, lockbroker
        signal.signal(signal.SIGINT, signal.default_int_handler)
        lockbroker.Client().lock({name!r}).acquire_lease(3600)
    """
    with client.lock(name), start_python(program, address, stderr=subprocess.DEVNULL) as process:
        eventually(lambda: client.inspect(name).waiters)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == -signal.SIGINT
    client.lock(name, wait=PATIENCE).acquire().release()


def test_a_forked_child_uses_an_inherited_handle(client, address, name):
    program = f"""
        import os, lockbroker
        handle = lockbroker.Client().lock({name!r}).acquire_lease(3600)
        if os.fork() == 0:
            handle.renew()
            os._exit(not handle.release())
        assert os.wait()[1] == 0
    """
    run_python(program, address)
    assert is_free(client, name)


def test_a_first_call_with_no_limit_outlasts_only_a_broker_that_it_has_waited_on(name):
    with socket.socket() as reserved, ThreadPoolExecutor(1) as pool:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        with lockbroker.Client(address) as client, lockbroker.Client(address) as holder:
            with pytest.raises(lockbroker.UnavailableError):
                client.lock(name).acquire_lease(3600)
            with dev_broker("--listen", address):
                holder.lock(name).acquire_lease(3600)
                wait = pool.submit(client.lock(name).acquire_lease, 3600)
                eventually(lambda: holder.inspect(name).waiters)
                time.sleep(1)
            with dev_broker("--listen", address):
                assert wait.result(PATIENCE).held
