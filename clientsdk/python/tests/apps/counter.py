"""What each of the small applications does under a lock."""

import os
import time
from pathlib import Path

import lockbroker

client = lockbroker.Client()
lock = client.lock("counter")
# It is taken by each process that imports this, so with --preload and in Celery before the fork.
presence = client.lock("presence", shared=True).acquire()


@lock
def count():
    file = Path("count")
    number = int(file.read_text())
    time.sleep(0.002)
    file.write_text(str(number + 1))
    assert client.check("counter", lock.lease.token)
    return os.getpid()
