"""Threads take turns under one lock."""

from concurrent.futures import ThreadPoolExecutor

import lockbroker


def work(client: lockbroker.Client, worker: int) -> None:
    with client.lock("examples/report", wait=30) as lease:
        print(f"worker {worker} writes with fencing token {lease.token}")


with lockbroker.Client() as client:
    with ThreadPoolExecutor() as pool:
        for job in [pool.submit(work, client, worker) for worker in range(3)]:
            job.result()

    with client.lock("examples/report", owner="nightly job"):
        try:
            client.lock("examples/report", wait=0).acquire()
        except lockbroker.BusyError as busy:
            print(f"busy: held by {busy.holders[0].owner}")
