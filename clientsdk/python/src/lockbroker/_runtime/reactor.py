"""The thread that does all I/O.

It is not an asyncio loop, which gevent would patch, and whose epoll a forked child would share.
"""

import _socket
import heapq
import itertools
import math
import os
import socket
import sys
from collections import deque
from functools import partial
from typing import Protocol

from lockbroker._runtime import clock, hosts, native
from lockbroker._runtime.log import logger
from lockbroker._runtime.native import Job
from lockbroker._runtime.relay import Relay


class Pollable(Protocol):
    """An open socket."""

    socket: _socket.socket
    wants_to_read: bool
    wants_to_write: bool

    def on_ready(self) -> None: ...
    def close(self) -> None: ...


class Tenant(Protocol):
    """What keeps the thread running."""

    def on_exit(self) -> None: ...
    def is_ready_for_exit(self) -> bool: ...
    def on_inherited(self) -> None: ...


class Timer:
    __slots__ = ("job",)

    def __init__(self, job: Job) -> None:
        self.job: Job | None = job

    def cancel(self) -> None:
        self.job = None


class Reactor:
    """Other threads may call `post` and the methods that ask a question, and no others.

    None of those takes a lock, so finalisers, signal handlers and forked children may call them.
    """

    def __init__(self) -> None:
        self.tenants: set[Tenant] = set()
        self.pollables: set[Pollable] = set()
        self.exiting = False
        self.relay = Relay()
        # Held whenever the thread is not asleep, so that a fork can wait for a quiet moment.
        self.turn = native.thread.RLock()

        self._pid = os.getpid()
        self._inbox: deque[Job] = deque()
        self._deferred: deque[Job] = deque()
        self._timers: list[tuple[float, int, Timer]] = []
        self._order = itertools.count()
        self._sole_thread = native.thread.allocate_lock()
        self._thread: int | None = None
        self._asleep = False
        self._doorbell = _Doorbell()
        self.pollables.add(self._doorbell)

    def is_inherited(self) -> bool:
        """Whether it is the parent's. Some servers fork without running Python's fork hooks."""
        return self._pid != os.getpid()

    def can_be_awaited(self) -> bool:
        """False in a finaliser that interrupts its thread, or runs after that has been stopped."""
        return self._thread != native.thread.get_ident() and not sys.is_finalizing()

    def post(self, job: Job) -> None:
        self._inbox.append(job)
        idle = self._asleep or self._thread is None
        if not idle or self.is_inherited() or sys.is_finalizing():
            return
        if self._thread is None:
            native.start_thread(self._main)
        else:
            self._asleep = False
            self._doorbell.ring()

    def defer(self, job: Job) -> None:
        """Runs a job at the end of this turn, so that one write can carry the work of many."""
        self._deferred.append(job)

    def at(self, when: float, job: Job) -> Timer:
        timer = Timer(job)
        heapq.heappush(self._timers, (when, next(self._order), timer))
        return timer

    def after(self, delay: float, job: Job) -> Timer:
        return self.at(clock.now() + delay, job)

    def disown(self) -> None:
        """In a child: closes its copies of the sockets, which sends nothing, and ends its waits."""
        self._pid = 0  # A later descendant may be given the same one.
        while self.pollables:
            self.pollables.pop().close()
        self._deferred.clear()
        while self.tenants:
            self.tenants.pop().on_inherited()
        _run_all(self._deferred)
        self.relay.wake_all()

    def _main(self) -> None:
        # Posts that race may each start a thread, and one may come just as this one ends.
        while self._inbox and self._sole_thread.acquire(blocking=False):
            self._thread = native.thread.get_ident()
            while self._inbox or self.tenants or self.relay.line or self.exiting:
                self._take_turn(self._sleep())
            self._timers.clear()
            self._thread = None
            self._sole_thread.release()

    def _sleep(self) -> list[Pollable]:
        self.relay.run_a_lap()
        timers = self._timers
        while timers and timers[0][2].job is None:
            heapq.heappop(timers)
        timeout = min(timers[0][0] - clock.now(), clock.MAX_SLEEP) if timers else math.inf
        self._asleep = True
        busy = self._inbox or self.relay.line
        ready = _poll(self.pollables, 0 if busy else min(max(timeout, 0), 3600))
        self._asleep = False
        return ready

    def _take_turn(self, ready: list[Pollable]) -> None:
        with self.turn:
            # Reading comes first, so that after a pause no timer takes an unread answer for none.
            for pollable in ready:
                if pollable in self.pollables:
                    _run(pollable.on_ready)
            for _ in range(len(self._inbox)):
                _run(self._inbox.popleft())
            timers, now = self._timers, clock.now()
            while timers and timers[0][0] <= now:
                if job := heapq.heappop(timers)[2].job:
                    _run(job)
            _run_all(self._deferred)


def _run(job: Job) -> None:
    try:
        job()
    except Exception as error:
        hosts.THREADS.run(partial(logger.error, "a fault in the lockbroker SDK", exc_info=error))


def _run_all(jobs: deque[Job]) -> None:
    while jobs:
        _run(jobs.popleft())


def _poll(pollables: set[Pollable], timeout: float) -> list[Pollable]:
    select = native.select
    by_number = {p.socket.fileno(): p for p in pollables if p.wants_to_read}
    if sys.platform == "win32":  # It has no poll, and no limit on the numbers in a select.
        writers = [number for number, p in by_number.items() if p.wants_to_write]
        ready = select.select(by_number, writers, writers, timeout)
        return [by_number[number] for number in set().union(*ready)]
    poll = select.poll()
    for number, pollable in by_number.items():
        poll.register(number, select.POLLIN | (select.POLLOUT if pollable.wants_to_write else 0))
    return [by_number[number] for number, _ in poll.poll(timeout * 1000)]


class _Doorbell:
    """Wakes the thread. It stays open, as a caller may be about to ring at any moment."""

    wants_to_read, wants_to_write = True, False

    def __init__(self) -> None:
        # Wrapping the bare descriptors leaves gevent's kind of socket behind.
        ends = (_socket.socket(fileno=end.detach()) for end in socket.socketpair())
        self.socket, self._button = ends
        self._button.setblocking(False)

    def close(self) -> None:
        self.socket.close()
        self._button.close()

    __del__ = close

    def ring(self) -> None:
        self._button.send(b"!")

    def on_ready(self) -> None:
        self.socket.recv(4096)
