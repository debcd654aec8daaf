"""Locks with kazoo's Lock and its defaults. interop_test.go has the commands."""

import sys
import time
from pathlib import Path

from kazoo.client import KazooClient


def main(zookeeper: str, directory: str, counter: Path) -> None:
    client = KazooClient(zookeeper)
    client.start(timeout=90)
    lock = client.Lock(directory, "kazoo peer")
    for line in sys.stdin:
        command = line.strip()
        if command == "lock":
            lock.acquire()
        elif command == "unlock":
            lock.release()
        else:
            value = int(counter.read_text())
            time.sleep(0.001)
            counter.write_text(str(value + 1))
        print(command, flush=True)
    client.stop()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
