"""Distributed locks from a lockbroker. `lockbroker.aio` has the same API for asyncio.

with lockbroker.Client() as client, client.lock("jobs/nightly") as lease:
    write(fencing_token=lease.token)
"""

from lockbroker._client import Client, Watch
from lockbroker._handle import Handle
from lockbroker._leader import LeaderRunner
from lockbroker._lease import Lease
from lockbroker._lock import Lock, RLock
from lockbroker.errors import (
    BusyError,
    ClosedError,
    DeadlockError,
    DeniedError,
    ForkError,
    InternalError,
    InvalidError,
    LimitError,
    LockBrokerError,
    LostError,
    MismatchError,
    ReleasedError,
    UnavailableError,
    WaitCancelledError,
)
from lockbroker.state import Contender, DeadlockStep, LockState, Wait

__all__ = [
    "BusyError",
    "Client",
    "ClosedError",
    "Contender",
    "DeadlockError",
    "DeadlockStep",
    "DeniedError",
    "ForkError",
    "Handle",
    "InternalError",
    "InvalidError",
    "LeaderRunner",
    "Lease",
    "LimitError",
    "Lock",
    "LockBrokerError",
    "LockState",
    "LostError",
    "MismatchError",
    "RLock",
    "ReleasedError",
    "UnavailableError",
    "Wait",
    "WaitCancelledError",
    "Watch",
]
