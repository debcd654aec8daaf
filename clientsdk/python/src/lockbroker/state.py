"""Who holds and who awaits a name."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

Kind = Literal["lock", "semaphore", "election"]


@dataclass(frozen=True, slots=True)
class Contender:
    """A holder or a waiter."""

    owner: str
    token: int
    """The fencing token that it has, or will be granted."""
    shared: bool
    unfair: bool
    value: str
    """A campaign's value."""
    since: datetime
    """When it joined the queue, by ZooKeeper's clock."""
    age: timedelta
    revoked: bool
    """It has been revoked and has not yet let go."""
    foreign: bool
    """It is a Curator, kazoo or go-zookeeper lock in a shared directory."""
    znode: str


@dataclass(frozen=True, slots=True)
class LockState:
    """A name's holders and waiters in queue order. The counts include those not shown."""

    name: str
    kind: Kind | None
    """None if nobody holds or awaits the name."""
    permits: int
    holders: tuple[Contender, ...]
    waiters: tuple[Contender, ...]
    holder_count: int
    waiter_count: int
    path: str
    """The name's directory in ZooKeeper."""
