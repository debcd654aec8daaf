"""What runs the application's blocking code: threads, gevent or eventlet."""

import contextlib
import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Protocol

from lockbroker._runtime import clock, native
from lockbroker._runtime.log import logger

Job = Callable[[], object]
Ring = Callable[[], object]
Sleep = Callable[[float | None], object]

_FOR_EVER = 3600.0
_EVENTLET_POLL = 0.01
_COURIER_LINGERS = 1.0


class Host(Protocol):
    def bell(self) -> tuple[Ring, Sleep]:
        """Any thread may ring. That ends the caller's sleep, or its next one."""

    def run(self, job: Job) -> None:
        """Has the application's code run soon, and not by the calling thread."""


def _green_library() -> Literal["gevent", "eventlet"] | None:
    """It is asked for anew each time, as patching may come after the first lock."""
    modules = sys.modules
    if "gevent.monkey" in modules and modules["gevent.monkey"].is_anything_patched():
        return "gevent"
    if "eventlet.patcher" in modules and modules["eventlet.patcher"].is_monkey_patched("socket"):
        return "eventlet"
    return None


def current() -> Host:
    if not (library := _green_library()):
        return THREADS
    return (_Gevent if library == "gevent" else _Eventlet)(sys.modules[library])


def caller() -> object:
    """This thread, or under green threads this greenlet, even if `threading` is not patched."""
    return sys.modules["greenlet"].getcurrent() if _green_library() else threading.current_thread()


class _Threads:
    """Jobs run in order on one thread, the courier, which lives only while there are some."""

    def __init__(self) -> None:
        self.forget_the_parent()

    def forget_the_parent(self) -> None:
        self._jobs: native.queue.SimpleQueue[Job] = native.queue.SimpleQueue()
        self._sole_thread = native.thread.allocate_lock()

    def bell(self) -> tuple[Ring, Sleep]:
        rings: native.queue.SimpleQueue[None] = native.queue.SimpleQueue()

        def sleep(timeout: float | None) -> None:
            try:  # noqa: SIM105, as this is on every lock's path
                rings.get(True, timeout)
            except native.queue.Empty:
                pass

        return partial(rings.put, None), sleep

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
    def __init__(self, gevent: Any) -> None:
        self._gevent = gevent
        self._loop = gevent.get_hub().loop

    def bell(self) -> tuple[Ring, Sleep]:
        from gevent.event import Event

        rung = Event()

        def sleep(timeout: float | None) -> None:
            # With no timer set, the hub would take this for a wait that nothing can end.
            rung.wait(_FOR_EVER if timeout is None else timeout)
            rung.clear()

        return partial(self._loop.run_callback_threadsafe, rung.set), sleep

    def run(self, job: Job) -> None:
        self._loop.run_callback_threadsafe(self._gevent.spawn, _guarded, job)


class _Eventlet:
    """Another thread cannot wake its hub, so sleepers look again and again."""

    def __init__(self, eventlet: Any) -> None:
        self._nap = eventlet.sleep

    def bell(self) -> tuple[Ring, Sleep]:
        began = clock.now()

        def sleep(timeout: float | None) -> None:
            self._nap(min((clock.now() - began) / 4, _EVENTLET_POLL))

        return lambda: None, sleep

    def run(self, job: Job) -> None:
        THREADS.run(job)


def _guarded(job: Job) -> None:
    try:
        job()
    except BaseException:
        logger.exception("a lockbroker callback failed")
