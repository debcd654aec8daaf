"""Runs rounds with kazoo or the Python SDK. bench/worker.go has the protocol."""

import asyncio
import itertools
import json
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack
from typing import Any

import lockbroker
import lockbroker.aio
from kazoo.client import KazooClient

Json = dict[str, Any]
Cycle = tuple[int, int, int, int]
# Takes a name, and returns the token and what releases the lock.
Acquire = Callable[[str], tuple[int, Callable[[], object]]]

fresh_names = itertools.count()


class Round:
    def __init__(self, job: Json, nanos: int) -> None:
        self._fresh = job["fresh"]
        self._nanos = nanos

    def start(self) -> None:
        self._cpu = time.process_time_ns()
        self._start = time.perf_counter_ns()

    def now(self) -> int:
        return time.perf_counter_ns() - self._start

    def names(self, seat: Json) -> Iterator[str]:
        """Yields a name for each cycle, until the time is up."""
        (name,) = seat["names"]
        while True:
            yield f"{name}-{next(fresh_names)}" if self._fresh else name
            if self.now() >= self._nanos:
                return

    def report(self, cycles: list[list[Cycle]]) -> None:
        reply({"elapsed": self.now(), "cpu": time.process_time_ns() - self._cpu, "cycles": cycles})


def reply(message: Json) -> None:
    print(json.dumps(message), flush=True)


def rounds(job: Json) -> Iterator[Round]:
    reply({})
    while nanos := int(input()):
        yield Round(job, nanos)


def connect_kazoo(address: str, stack: ExitStack) -> Acquire:
    client = KazooClient(address)
    client.start()
    stack.callback(client.close)
    stack.callback(client.stop)

    def acquire(name: str) -> tuple[int, Callable[[], object]]:
        # A new Lock checks that its directory exists. A reused one lists it, which costs more.
        lock = client.Lock(f"/kazoo/{name}")
        lock.acquire()
        return 0, lock.release

    return acquire


def connect_lockbroker(address: str, stack: ExitStack) -> Acquire:
    client = stack.enter_context(lockbroker.Client(address))

    def acquire(name: str) -> tuple[int, Callable[[], object]]:
        lease = client.lock(name).acquire()
        return lease.token, lease.release

    return acquire


def with_threads(job: Json, connect: Callable[[str, ExitStack], Acquire]) -> None:
    def cycle(seat: Json, this: Round, ready: threading.Barrier) -> list[Cycle]:
        acquire = connections[seat["connection"]]
        cycles = []
        ready.wait()
        for name in this.names(seat):
            asked = this.now()
            token, release = acquire(name)
            granted = this.now()
            time.sleep(0)
            cycles.append((asked, granted, this.now(), token))
            release()
        return cycles

    seats = job["seats"]
    with ThreadPoolExecutor(len(seats)) as threads, ExitStack() as stack:
        connections = [connect(address, stack) for address in job["addresses"]]
        for this in rounds(job):
            ready = threading.Barrier(len(seats), this.start)
            clients = [threads.submit(cycle, seat, this, ready) for seat in seats]
            this.report([client.result() for client in clients])


async def with_asyncio(job: Json) -> None:
    async def cycle(seat: Json, this: Round) -> list[Cycle]:
        client = connections[seat["connection"]]
        cycles = []
        for name in this.names(seat):
            asked = this.now()
            async with client.lock(name) as lease:
                granted = this.now()
                await asyncio.sleep(0)
                cycles.append((asked, granted, this.now(), lease.token))
        return cycles

    async with AsyncExitStack() as stack:
        connections = [
            await stack.enter_async_context(lockbroker.aio.Client(address))
            for address in job["addresses"]
        ]
        # The loop has nothing to do while this blocks for the next command.
        for this in rounds(job):
            this.start()
            this.report(await asyncio.gather(*(cycle(seat, this) for seat in job["seats"])))


def main(library: str) -> None:
    reply({})
    for line in sys.stdin:
        job = json.loads(line)
        if library == "lockbroker-asyncio":
            asyncio.run(with_asyncio(job))
        else:
            with_threads(job, connect_kazoo if library == "kazoo" else connect_lockbroker)
        reply({})


if __name__ == "__main__":
    main(sys.argv[1])
