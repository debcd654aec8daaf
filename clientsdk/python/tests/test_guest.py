"""The SDK changes nothing global, leaks nothing, and lets the process end."""

import time

import pytest
from conftest import PATIENCE, eventually, is_free, run_python, start_python

import lockbroker
from lockbroker._runtime import clock


def test_importing_and_locking_change_nothing(address, name):
    """One variable is enough to make the application's own grpcio hang after a fork."""
    program = f"""
        import atexit, logging, os, random, signal, socket, sys, threading, warnings, _thread

        def settings():
            return (
                dict(os.environ),
                [signal.getsignal(number) for number in signal.valid_signals()],
                signal.pthread_sigmask(signal.SIG_BLOCK, []),
                random.getstate(),
                list(warnings.filters),
                list(logging.root.handlers),
                sys.getswitchinterval(),
                socket.getdefaulttimeout(),
                threading.enumerate(),
                [m for m in ("grpc", "ssl", "asyncio", "opentelemetry") if m in sys.modules],
            )

        def activity():
            return _thread._count(), os.listdir("/dev/fd"), atexit._ncallbacks()

        before, idle = settings(), activity()
        import lockbroker
        client = lockbroker.Client()
        assert activity() == idle
        with client.lock({name!r}):
            assert settings() == before
    """
    run_python(program, address)


@pytest.mark.parametrize("ending", ["client.close()", "del client"])
def test_clients_leave_no_socket_thread_or_object_behind(address, name, ending):
    program = f"""
        import gc, os, threading, time, _thread, lockbroker

        def use():
            client = lockbroker.Client(os.environ["LOCKBROKER_ADDR"].replace("127.0.0.1", "localhost"))
            with client.lock({name!r}):
                next(iter(client.watch({name!r})))
            {ending}

        def settled():
            while _thread._count():
                time.sleep(0.01)
            gc.collect()
            ours = [o for o in gc.get_objects() if type(o).__module__.startswith("lockbroker._")]
            return len(os.listdir("/dev/fd")), len(ours)

        use()
        with lockbroker.Client() as logs:
            lease = logs.lock({name!r} + "/revoked").acquire()
            logs.revoke(lease.name)
            lease.wait_lost()
        lease._let_go()
        before = settled()
        assert threading.enumerate() == [threading.main_thread()]
        for _ in range(50):
            use()
        assert settled() == before
    """  # noqa: E501
    assert run_python(program, address).stderr.count("\n") == 1


def test_a_lease_outlives_a_dropped_client(client, address, name):
    lease = lockbroker.Client(address).lock(name, ttl=2).acquire()
    with pytest.raises(lockbroker.BusyError):
        client.lock(name, wait=2.5).acquire()
    lease.release()


def test_finalisers_at_exit_do_not_hang(client, address, name):
    program = f"""
        import lockbroker

        class Service:
            def __init__(self):
                self.client = lockbroker.Client()
                self.lease = self.client.lock({name!r}, ttl=3600).acquire()

            def __del__(self, closed=lockbroker.ClosedError):
                self.lease.release()
                try:
                    self.client.health()
                except closed:
                    self.client.close()
                    print("finalised")

        service = Service()
    """
    done = run_python(program, address)
    assert (done.stdout, done.stderr) == ("finalised\n", "")
    client.lock(name, wait=8).acquire().release()


def test_a_finaliser_on_the_sdks_own_thread_does_not_deadlock(client, address, name):
    other = lockbroker.Client(address)
    lease = other.lock(name, ttl=3600).acquire()
    lease._driver.reactor.post(lambda: (lease.release(), other.close()))
    eventually(lambda: is_free(client, name))


@pytest.mark.parametrize(
    "ending",
    [
        "hold()",
        "hold(); sys.exit()",
        "p = multiprocessing.get_context('fork').Process(target=hold); p.start(); p.join()",
    ],
)
def test_a_lock_passes_on_soon_after_an_exit(client, address, name, ending):
    program = f"""
        import multiprocessing, sys, lockbroker

        def hold():
            lockbroker.Client().lock({name!r}, ttl=3600).acquire()

        {ending}
    """
    assert run_python(program, address).stderr == ""
    client.lock(name, wait=3).acquire().release()


def test_an_exit_frees_nothing_under_running_work(client, address, name):
    program = f"""
        import atexit, sys, lockbroker

        @atexit.register  # It runs after the SDK's handler, which is registered later.
        def slow_clean_up():
            print(lease.remaining <= 2, flush=True)
            sys.stdin.readline()
            print(lease.held)
            client.lock({name!r} + "/late", ttl=3600).acquire()

        client = lockbroker.Client()
        lease = client.lock({name!r}, ttl=3600).acquire()
    """
    with start_python(program, address) as holder:
        assert holder.stdout.readline() == "True\n"
        with pytest.raises(lockbroker.BusyError):
            client.lock(name, wait=3).acquire()
        assert holder.communicate("\n", PATIENCE)[0] == "True\n"
    client.lock([name, name + "/late"], wait=3).acquire().release()


def test_a_waiter_withdraws_quietly_at_exit(client, address, name):
    program = f"""
        import threading, lockbroker

        queued = threading.Event()
        lock = lockbroker.Client().lock({name!r}, ttl=3600, on_position=lambda _: queued.set())
        threading.Thread(target=lock.acquire, daemon=True).start()
        queued.wait()
    """
    with client.lock(name):
        assert run_python(program, address).stderr == ""
    client.lock(name, wait=3).acquire().release()


def test_slow_callbacks_and_log_handlers_cost_no_lock(address, name):
    program = f"""
        import logging, time, lockbroker

        logging.lastResort.emit = lambda record: time.sleep(3600)
        logging.lastResort.lock = None
        client = lockbroker.Client()
        with client.lock({name!r}, ttl=2) as kept:
            client.lock({name!r} + "/revoked").acquire().on_lost(lambda _: time.sleep(3600))
            client.revoke({name!r} + "/revoked")
            assert not kept.wait_lost(2.5)
    """
    run_python(program, address)


def test_the_first_check_after_a_suspend_says_not_held(client, name, monkeypatch):
    lease, told = client.lock(name, ttl=3600).acquire(), []
    sleeper = client.lock(name + "/unchecked", ttl=3600).acquire()
    sleeper.on_lost(told.append)
    awake = clock.now
    with monkeypatch.context() as patch:
        patch.setattr(clock, "now", lambda: awake() + 3600)
        assert not lease.held
        eventually(lambda: told)
    assert not lease.held


def test_where_no_clock_counts_a_suspend_the_date_does():
    times = {"date": 1000, "awake": 5}
    now = clock.with_jumps_of(lambda: times["date"], lambda: times["awake"])
    for date, awake, expected in [(1, 1, 1), (60, 0, 60), (-3600, 1, 1)]:
        before = now()
        times["date"] += date
        times["awake"] += awake
        assert now() - before == expected


def test_a_frozen_time_module_is_not_consulted(client, name, monkeypatch):
    for function in ("time", "monotonic", "perf_counter"):
        monkeypatch.setattr(time, function, lambda: 0.0)
    with client.lock(name, ttl=2) as lease:
        assert not lease.wait_lost(2.5)
