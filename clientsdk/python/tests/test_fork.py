"""A process can fork at any time. The child locks for itself, and has nothing of the parent's."""

import signal
import subprocess

import pytest
from conftest import PATIENCE, is_free, run_python, start_python

import lockbroker

# Python warns of any fork beside a thread, in `__main__` by default.
pytestmark = pytest.mark.usefixtures("_no_fork_warning")


@pytest.fixture
def _no_fork_warning(monkeypatch):
    monkeypatch.setenv("PYTHONWARNINGS", "ignore:This process:DeprecationWarning")


@pytest.mark.parametrize("listener", [0, 1], ids=["tcp", "unix"])
@pytest.mark.parametrize("hooks", [True, False], ids=["hooks", "no hooks, as in uWSGI"])
def test_a_child_locks_and_leaves_the_parents_leases_alone(addresses, name, listener, hooks):
    program = f"""
        import os, sys, lockbroker

        if not {hooks}:
            os.register_at_fork = lambda **_: None

        def raises(kind, call):
            try:
                call()
            except kind:
                return True

        def child(client, lease):
            assert not lease.held
            assert raises(lockbroker.LostError, lease.release)
            assert raises(lockbroker.BusyError, client.rlock({name!r}, wait=0).__enter__)
            for lock in (described_before, lockbroker.Client().lock({name!r} + "/child")):
                with lock:
                    states = client.watch({name!r} + "/child")
                    owner = next(s for s in states if s.holders).holders[0].owner
                    assert owner.endswith(f"/{{os.getpid()}}/MainThread")
            sys.exit()  # through both blocks, and then the interpreter's finalisers

        with lockbroker.Client() as client, client.rlock({name!r}, ttl=600) as lease:
            described_before = client.lock({name!r} + "/child")
            for _ in range(3):
                client.health()
                if os.fork() == 0:
                    child(client, lease)
                assert os.wait()[1] == 0
            assert client.check({name!r}, lease.token)
            lease.downgrade()
            assert lease._driver._stream == 1, "the child disturbed the connection"
        print("kept")
    """
    assert run_python(program, addresses[listener]).stdout == "kept\n"


def test_forks_beside_busy_threads_inherit_no_connection(address, name):
    program = f"""
        import os, stat, threading, lockbroker

        def sockets():
            found = 0
            for number in range(3, 256):
                try:
                    found += stat.S_ISSOCK(os.fstat(number).st_mode)
                except OSError:
                    pass
            return found

        def churn():
            while True:
                with lockbroker.Client() as own, own.lock({name!r}, shared=True), shared:
                    pass

        client = lockbroker.Client()
        shared = client.lock({name!r}, shared=True)
        client.health()
        for _ in range(4):
            threading.Thread(target=churn, daemon=True).start()
        for _ in range(40):
            if os.fork() == 0:
                inherited = sockets()
                with shared:
                    os._exit(inherited)
            assert os.wait()[1] == 0
    """
    run_python(program, address)


@pytest.mark.parametrize(("listener", "ttl"), [(0, 1), (1, 3600)], ids=["tcp", "unix"])
def test_a_child_does_not_keep_a_dead_parents_lock(client, addresses, name, listener, ttl):
    program = f"""
        import os, sys, lockbroker

        client = lockbroker.Client()
        client.lock({name!r}, ttl={ttl}).acquire()
        if os.fork() == 0:
            client.lock({name!r} + "/child").acquire()
            print(flush=True)
        sys.stdin.read()
    """
    with start_python(program, addresses[listener]) as parent:
        parent.stdout.readline()
        parent.send_signal(signal.SIGKILL)
        client.lock(name, wait=8).acquire().release()
        assert not is_free(client, name + "/child")


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_multiprocessing_after_the_first_call(address, name, method, tmp_path):
    script = tmp_path / "pool.py"
    script.write_text(f"""if True:
        import multiprocessing, lockbroker

        client = lockbroker.Client()

        def work(_):
            with client.lock({name!r}) as lease:
                return lease.token

        if __name__ == "__main__":
            client.health()
            with multiprocessing.get_context({method!r}).Pool(2) as pool:
                print(len(set(pool.map(work, range(20)))))
    """)
    program = f"import runpy; runpy.run_path({str(script)!r}, run_name='__main__')"
    assert run_python(program, address).stdout == "20\n"


def test_a_wait_that_a_child_inherits_ends_there(client, address, name):
    program = f"""
        import os, lockbroker

        def fork(position):
            if os.fork():
                assert os.wait()[1] == 0
                lock.cancel()

        lock = lockbroker.Client().lock({name!r}, on_position=fork)
        try:
            lock.acquire()
        except lockbroker.LockBrokerError as error:
            print(type(error).__name__)
    """
    with client.lock(name):
        assert run_python(program, address).stdout == "ForkError\nWaitCancelledError\n"


def test_a_subprocess_gets_no_socket(address, name):
    with lockbroker.Client(address) as client, client.lock(name):
        listing = ["/bin/sh", "-c", "ls -lL /dev/fd/ 2>&-"]
        found = subprocess.run(listing, capture_output=True, close_fds=False, timeout=PATIENCE)
    assert b"\np" in found.stdout
    assert b"\ns" not in found.stdout
