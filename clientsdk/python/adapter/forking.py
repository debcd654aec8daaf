"""Forks from a process that is holding a lock."""

import os
import sys
import warnings
from contextlib import ExitStack
from pathlib import Path

import lockbroker
from lockbroker.testing import dev_broker

_parents = ExitStack()


def become_a_child() -> None:
    """Only the child returns. The parent waits for it, and then checks its own lock."""
    warnings.filterwarnings("ignore", "This process", DeprecationWarning)
    program = Path(__file__).parents[3] / "bin/lockbroker"
    address = _parents.enter_context(dev_broker(program=str(program)))
    _parents.enter_context(lockbroker.Client(address).lock("parent", ttl=3600))
    if os.fork() == 0:
        print(os.getpid(), flush=True)
        return
    with _parents:
        os.wait()
    sys.exit()
