"""Distributed locks for asyncio. Errors and states are those of `lockbroker`.

async with lockbroker.aio.Client() as client, client.lock("jobs/nightly") as lease:
    await write(fencing_token=lease.token)
"""

from lockbroker.aio._client import Client
from lockbroker.aio._handle import Handle
from lockbroker.aio._lease import Lease
from lockbroker.aio._lock import Lock, RLock

__all__ = ["Client", "Handle", "Lease", "Lock", "RLock"]
