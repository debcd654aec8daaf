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
    def __init__(self, job: Json, load: int | list[Json]) -> None:
        self._fresh = job["fresh"]
        self._nanos, self.arrivals = (load, []) if isinstance(load, int) else (0, load)

    def start(self) -> None:
        self._cpu = time.process_time_ns()
        self._start = time.perf_counter_ns()

    def now(self) -> int:
        return time.perf_counter_ns() - self._start

    def seconds_until(self, arrival: Json) -> float:
        at: int = arrival["at"]
        return (at - self.now()) / 1e9

    def requests(self, index: int, seat: Json) -> Iterator[Json]:
        """Yields what stands for an arrival in each of a seat's cycles, until the time is up."""
        (name,) = seat["names"]
        while True:
            names = [f"{name}-{next(fresh_names)}" if self._fresh else name]
            yield {"at": self.now(), "hold": 0, "seat": index, "names": names}
            if self.now() >= self._nanos:
                return

    def report(self, cycles: list[list[Cycle]]) -> None:
        reply({"elapsed": self.now(), "cpu": time.process_time_ns() - self._cpu, "cycles": cycles})


def reply(message: Json) -> None:
    print(json.dumps(message), flush=True)


def rounds(job: Json) -> Iterator[Round]:
    reply({})
    while load := json.loads(input()):
        yield Round(job, load)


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
    def cycle_once(this: Round, arrival: Json) -> Cycle:
        token, release = acquires[arrival["seat"]](arrival["names"][0])
        granted = this.now()
        time.sleep(arrival["hold"] / 1e9)
        cycle = (arrival["at"], granted, this.now(), token)
        release()
        return cycle

    def repeat(this: Round, index: int, ready: threading.Barrier) -> list[Cycle]:
        ready.wait()
        return [cycle_once(this, request) for request in this.requests(index, seats[index])]

    def offer(this: Round) -> list[Cycle]:
        cycles = []
        this.start()
        for arrival in this.arrivals:
            if (early := this.seconds_until(arrival)) > 0:
                time.sleep(early)
            cycles.append(threads.submit(cycle_once, this, arrival))
        return [cycle.result() for cycle in cycles]

    seats = job["seats"]
    with ThreadPoolExecutor(job["threads"]) as threads, ExitStack() as stack:
        connections = [connect(address, stack) for address in job["addresses"]]
        acquires = [connections[seat["connection"]] for seat in seats]
        for this in rounds(job):
            if this.arrivals:
                this.report([offer(this)])
                continue
            ready = threading.Barrier(len(seats), this.start)
            clients = [threads.submit(repeat, this, i, ready) for i in range(len(seats))]
            this.report([client.result() for client in clients])


async def with_asyncio(job: Json) -> None:
    async def cycle_once(this: Round, arrival: Json) -> Cycle:
        async with clients[arrival["seat"]].lock(arrival["names"][0]) as lease:
            granted = this.now()
            await asyncio.sleep(arrival["hold"] / 1e9)
            return arrival["at"], granted, this.now(), lease.token

    async def repeat(this: Round, index: int) -> list[Cycle]:
        return [await cycle_once(this, request) for request in this.requests(index, seats[index])]

    async def offer(this: Round) -> list[Cycle]:
        cycles = []
        for arrival in this.arrivals:
            if (early := this.seconds_until(arrival)) > 0:
                await asyncio.sleep(early)
            cycles.append(asyncio.create_task(cycle_once(this, arrival)))
        return [await cycle for cycle in cycles]

    seats = job["seats"]
    async with AsyncExitStack() as stack:
        connections = [
            await stack.enter_async_context(lockbroker.aio.Client(address))
            for address in job["addresses"]
        ]
        clients = [connections[seat["connection"]] for seat in seats]
        # The loop has nothing to do while this blocks for the next command.
        for this in rounds(job):
            this.start()
            if this.arrivals:
                this.report([await offer(this)])
            else:
                this.report(await asyncio.gather(*(repeat(this, i) for i in range(len(seats)))))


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
