"""What the blocking API adds to the behaviour that the conformance scenarios check."""

import pickle
import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest
from conftest import PATIENCE, eventually, is_free, run_python

import lockbroker


def lose(client, lease):
    client.revoke(lease.name)
    assert lease.wait_lost(PATIENCE)


def test_an_error_in_the_block_releases_and_propagates(client, name):
    with pytest.raises(KeyError), client.lock(name) as lease:
        raise KeyError
    assert not lease.held
    assert lease.remaining == 0
    assert not lease.wait_lost()
    assert is_free(client, name)
    with pytest.raises(lockbroker.LostError, match="released"):
        lease.ensure_held()


@pytest.mark.parametrize(
    ("raised", "seen"), [(KeyError, lockbroker.LostError), (SystemExit, SystemExit)]
)
def test_a_loss_outranks_an_error_but_not_an_exit(client, name, raised, seen):
    def work():
        with client.lock(name) as lease:
            lose(client, lease)
            raise raised

    with pytest.raises(seen) as caught:
        work()
    assert isinstance(caught.value.__context__ or caught.value, raised)


def test_one_lock_object_serves_many_threads(client, name):
    lock, inside = client.semaphore(name, 4), threading.Barrier(4, timeout=PATIENCE)

    def work(_):
        with lock as lease:
            inside.wait()
            assert lease.held
        return lease

    with ThreadPoolExecutor(4) as pool:
        leases = list(pool.map(work, range(8)))
    assert len({lease.token for lease in leases}) == 8
    assert not any(lease.held for lease in leases)


def test_a_block_can_be_left_on_another_thread_unless_that_is_ambiguous(client, name):
    lock = client.lock(name, shared=True)
    with ThreadPoolExecutor(1) as pool:
        outer = lock.__enter__()
        with lock, pytest.raises(RuntimeError):
            pool.submit(lock.__exit__, None, None, None).result()
        assert outer.held
        pool.submit(lock.__exit__, None, None, None).result()
    assert not outer.held


def test_rlock_is_reentrant_for_its_thread_only(client, name):
    with client.rlock(name) as outer, ThreadPoolExecutor(1) as pool:
        with client.rlock(name, wait=0) as inner:
            assert inner is outer
        assert outer.held
        with pytest.raises(lockbroker.BusyError):
            pool.submit(client.rlock(name, wait=0).__enter__).result()
    assert is_free(client, name)


def test_rlock_is_not_taken_again_inside_a_lost_block(client, name):
    lock = client.rlock(name)
    lose(client, lock.__enter__())
    with pytest.raises(lockbroker.LostError):
        lock.__enter__()
    with pytest.raises(lockbroker.LostError):
        lock.__exit__(None, None, None)
    with lock as lease:
        assert lease.held


def test_rlock_is_not_entered_after_a_downgrade(client, name):
    with client.rlock(name) as lease:
        lease.downgrade()
        with pytest.raises(lockbroker.InvalidError):
            client.rlock(name).__enter__()


def test_a_failing_position_callback_leaves_the_queue(client, name):
    with client.lock(name), pytest.raises(ZeroDivisionError):
        client.lock(name, ttl=3600, on_position=lambda position: position / 0).acquire()
    eventually(lambda: is_free(client, name))


def test_cancel_also_stops_a_wait_that_has_not_begun(client, name):
    lock = client.lock(name)
    lock.cancel()
    with pytest.raises(lockbroker.WaitCancelledError):
        lock.acquire()


def test_ctrl_c_leaves_the_queue(client, address, name):
    with client.lock(name):
        program = f"""
            import signal, threading, lockbroker
            signal.signal(signal.SIGINT, signal.default_int_handler)
            press = threading.Timer(0.05, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
            try:
                lockbroker.Client().lock({name!r}, ttl=3600, on_position=lambda _: press.start()).acquire()
            except KeyboardInterrupt:
                print("interrupted")
        """  # noqa: E501
        done = run_python(program, address)
    assert (done.stdout, done.stderr) == ("interrupted\n", "")
    eventually(lambda: is_free(client, name))


def test_on_lost_is_told_after_the_fact_and_may_release(client, name):
    lease, outcomes = client.lock(name).acquire(), queue.SimpleQueue()
    assert not lease.wait_lost(0.01)
    lose(client, lease)

    def callback(error):
        with pytest.raises(lockbroker.LostError):
            lease.release()
        outcomes.put(error.reason)

    lease.on_lost(callback)
    assert outcomes.get(timeout=PATIENCE) == "REASON_REVOKED"
    assert is_free(client, name)


def test_states_have_native_times(client, name):
    with client.lock(name, ttl=timedelta(minutes=1), wait=float("inf")) as lease:
        assert 0 < lease.remaining <= 60
        (holder,) = next(state for state in client.watch(name) if state.holders).holders
    assert abs(holder.since - datetime.now(timezone.utc)) < timedelta(seconds=PATIENCE)
    assert holder.age < timedelta(seconds=PATIENCE)


def test_errors_survive_pickling(client, name):
    with client.lock(name, owner="me"), pytest.raises(lockbroker.BusyError) as caught:
        client.lock(name, wait=0).acquire()
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.reason, copy.holders[0].owner) == ("REASON_BUSY", "me")


def test_health_finds_the_broker_behind_a_name_or_a_socket(addresses, tmp_path):
    absent = f"unix://{tmp_path}/none"[:100]
    for address in (addresses[0].replace("127.0.0.1", "LocalHost"), addresses[1]):
        with lockbroker.Client([absent, address]) as client:
            client.health()
    with lockbroker.Client(absent) as client, pytest.raises(lockbroker.UnavailableError):
        client.health()


def test_the_largest_requests_can_be_sent_at_once(client):
    def take(worker):
        with client.lock([f"{worker}/{i}".ljust(512, "x") for i in range(64)]) as lease:
            return len(lease.tokens)

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(take, range(6))) == [64] * 6


def test_a_crowd_of_threads_is_served_beside_one_that_computes(client, name):
    finished, start = threading.Event(), threading.Barrier(40, timeout=PATIENCE)

    def compute():
        while not finished.is_set():
            pass

    def work(worker):
        start.wait()
        for _ in range(3):
            with client.lock(f"{name}/{worker}") as lease:
                lease.wait_lost(0.001)  # Such a sleeper may have left when its turn comes.

    with ThreadPoolExecutor(41) as pool:
        pool.submit(compute)
        try:
            assert len(list(pool.map(work, range(40), timeout=PATIENCE))) == 40
        finally:
            finished.set()
