"""Green threads, whether they are patched in before the import, after it, or after a first lock."""

import textwrap

import pytest
from conftest import run_python

GEVENT = "import gevent as green, gevent.monkey; gevent.monkey.patch_all({})"
EVENTLET = "import warnings; warnings.simplefilter('ignore'); import eventlet as green"
EVENTLET += "; green.monkey_patch()"
USE = "import lockbroker; client = lockbroker.Client(); client.health()"
STARTS = {
    "gevent first": [GEVENT.format(""), USE],
    "gevent after the import": ["import lockbroker", GEVENT.format(""), USE],
    "gevent after a call": [USE, GEVENT.format("")],
    "gevent without threads": [GEVENT.format("thread=False"), USE],
    "eventlet first": [EVENTLET, USE],
    "eventlet after a call": [USE, EVENTLET],
}


@pytest.mark.parametrize("start", STARTS.values(), ids=STARTS)
def test_greenlets_take_turns_while_others_run(address, name, start):
    program = f"""
        import time

        lock, inside, order = client.rlock({name!r}), [], []

        def work(number):
            with lock as lease, lock:
                inside.append(number)
                time.sleep(0.001)
                assert inside.pop() == number and not inside
                assert client.check({name!r}, lease.token)
                order.append(lease.token)

        with lock:
            workers = [green.spawn(work, number) for number in range(30)]
            while client.inspect({name!r}).waiter_count < 30:
                time.sleep(0.01)
        for worker in workers:
            worker.get() if hasattr(worker, "get") else worker.wait()
        assert len(order) == 30 and order == sorted(set(order))
    """
    assert run_python("\n".join([*start, textwrap.dedent(program)]), address).stderr == ""


def test_gevent_timeouts_callbacks_forks_and_a_blocked_hub(client, address, name):
    program = f"""
        {GEVENT.format("")}
        {USE}
        import os, gevent.event

        with green.Timeout(0.2, False):
            client.lock({name!r}, ttl=3600).acquire()
            raise AssertionError("it is held elsewhere")
        assert not next(s for s in client.watch({name!r}) if not s.waiters).waiter_count

        lease = client.lock({name!r} + "/own", ttl=2).acquire()
        gevent.monkey.get_original("time", "sleep")(2.5)
        assert lease.held

        if os.fork() == 0:
            with client.lock({name!r} + "/child"):
                os._exit(lease.held)
        assert os.wait()[1] == 0

        told = gevent.event.AsyncResult()
        lease.on_lost(lambda _: told.set(green.get_hub()))
        client.revoke(lease.name)
        assert told.get(timeout=50) is green.get_hub()
        print("done")
    """
    with client.lock(name):
        assert run_python(program, address).stdout == "done\n"
