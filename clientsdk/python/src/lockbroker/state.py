"""Who holds and who awaits a name."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

Kind = Literal["lock", "semaphore", "election"]


@dataclass(frozen=True, slots=True)
class Wait:
    """A holder's own wait for another lock."""

    name: str
    """Empty if the caller may not read it."""
    age: timedelta


@dataclass(frozen=True, slots=True)
class DeadlockStep:
    """One wait in a deadlock. Both fields are empty if the caller may not read the name."""

    name: str
    """The lock that is awaited."""
    blocked_by: str
    """The owner of the holder, or of the earlier waiter, that is in the way."""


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
    expires_in: timedelta | None = None
    """For a lease that needs no session: at most how long it lasts without another renewal."""
    released: bool = False
    """It has been released, and keeps the lock taken until its minimum hold is over."""
    waited: timedelta = timedelta()
    """For a holder: the part of `age` for which it waited."""
    waits_for: tuple[Wait, ...] = ()
    """For a holder: its own waits that have lasted. A watch leaves them out."""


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
