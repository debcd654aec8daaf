"""What runs the application's blocking code: threads, gevent or eventlet."""

import contextlib
import sys
import threading
from typing import Literal, Protocol

from lockbroker._runtime import clock, native
from lockbroker._runtime.log import logger
from lockbroker._runtime.native import Job
from lockbroker._runtime.relay import Relay, Sleeper

_FOR_EVER = 3600.0
_EVENTLET_POLL = 0.01
_COURIER_LINGERS = 1.0


class Bell(Protocol):
    def ring(self) -> None:
        """For the reactor to call. It ends the caller's sleep, or its next one."""

    def sleep(self, timeout: float | None) -> None: ...


class Host(Protocol):
    def bell(self, relay: Relay, /) -> Bell: ...

    def run(self, job: Job) -> None:
        """Has the application's code run soon, and not by the calling thread."""


def _green_library() -> Literal["gevent", "eventlet"] | None:
    """It is asked for anew each time, as patching may come after the first lock."""
    # Another thread may be half way through importing either.
    gevent = getattr(sys.modules.get("gevent.monkey"), "is_anything_patched", None)
    if gevent and gevent():
        return "gevent"
    eventlet = getattr(sys.modules.get("eventlet.patcher"), "is_monkey_patched", None)
    if eventlet and eventlet("socket"):
        return "eventlet"
    return None


def current() -> Host:
    if not (library := _green_library()):
        return THREADS
    return _Gevent() if library == "gevent" else _Eventlet()


def caller() -> object:
    """This thread, or under green threads this greenlet, even if `threading` is not patched."""
    return sys.modules["greenlet"].getcurrent() if _green_library() else threading.current_thread()


def caller_name() -> str:
    who = caller()
    return str(getattr(who, "name", None) or f"greenlet-{id(who):x}")


class _Threads:
    """Jobs run in order on one thread, the courier, which lives only while there are some."""

    def __init__(self) -> None:
        self.forget_the_parent()

    def forget_the_parent(self) -> None:
        self._jobs: native.queue.SimpleQueue[Job] = native.queue.SimpleQueue()
        self._sole_thread = native.thread.allocate_lock()

    def bell(self, relay: Relay) -> Bell:
        return Sleeper(relay)

    def run(self, job: Job) -> None:
        self._jobs.put(job)
        if self._sole_thread.locked():
            return
        with contextlib.suppress(RuntimeError):  # The interpreter is exiting.
            if _green_library():
                native.start_thread(self._deliver)
            else:  # Logging would leave a thread that `threading` did not start in its list.
                threading.Thread(target=self._deliver, name="lockbroker", daemon=True).start()

    def _deliver(self) -> None:
        jobs, sole_thread = self._jobs, self._sole_thread
        while not jobs.empty() and sole_thread.acquire(blocking=False):
            with contextlib.suppress(native.queue.Empty):
                while True:
                    _guarded(jobs.get(timeout=_COURIER_LINGERS))
            sole_thread.release()


THREADS = _Threads()


class _Gevent:
    """Each wait makes its own, so it can be its own bell."""

    def __init__(self) -> None:
        import gevent.event

        self._spawn = gevent.spawn
        self._loop = gevent.get_hub().loop
        self._rung = gevent.event.Event()

    def bell(self, _: Relay, /) -> Bell:
        return self

    def ring(self) -> None:
        self._loop.run_callback_threadsafe(self._rung.set)

    def sleep(self, timeout: float | None) -> None:
        # With no timer set, the hub would take this for a wait that nothing can end.
        self._rung.wait(_FOR_EVER if timeout is None else timeout)
        self._rung.clear()

    def run(self, job: Job) -> None:
        self._loop.run_callback_threadsafe(self._spawn, _guarded, job)


class _Eventlet:
    """Another thread cannot wake its hub, so sleepers look again and again."""

    def __init__(self) -> None:
        self._began = clock.now()

    def bell(self, _: Relay, /) -> Bell:
        return self

    def ring(self) -> None:
        pass

    def sleep(self, timeout: float | None) -> None:
        sys.modules["eventlet"].sleep(min((clock.now() - self._began) / 4, _EVENTLET_POLL))

    def run(self, job: Job) -> None:
        THREADS.run(job)


def _guarded(job: Job) -> None:
    try:
        job()
    except BaseException:
        logger.exception("a lockbroker callback failed")
