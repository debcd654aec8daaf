"""A clock that never goes back, and goes on counting while the machine is suspended."""

import math
import sys
import time
from collections.abc import Callable
from functools import partial

# Sleeps do not count a suspend, so none that a deadline depends on is longer than this.
MAX_SLEEP = 1.0


def with_jumps_of(wall: Callable[[], float], awake: Callable[[], float]) -> Callable[[], float]:
    """Takes a forward jump of the date for a suspend. If it was none, leases only end early."""
    ahead = -math.inf

    def read() -> float:
        nonlocal ahead
        date, since_boot = wall(), awake()
        ahead = max(ahead, date - since_boot)
        return since_boot + ahead

    return read


now: Callable[[], float]
if sys.platform == "linux":
    now = partial(time.clock_gettime, time.CLOCK_BOOTTIME)
elif sys.platform == "darwin":
    now = partial(time.clock_gettime, time.CLOCK_MONOTONIC_RAW)
else:
    now = with_jumps_of(time.time, time.monotonic)
