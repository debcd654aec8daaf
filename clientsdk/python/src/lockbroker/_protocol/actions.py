"""What the machine asks its driver to do."""

from dataclasses import dataclass
from enum import Enum, auto

from lockbroker.v1 import lock_pb2 as pb


class Outcome(Enum):
    RELEASED = auto()  # A broker confirmed the release or withdrawal, or none has the request.
    REFUSED = auto()  # That includes busy, and a broker that is too old for the request.
    LOST = auto()
    UNAVAILABLE = auto()


@dataclass(slots=True)
class Open:
    """Open a stream and send the message. No other stream is open."""

    stream: int
    tried: int  # It goes to the best broker but those of this many of the lease's last streams.
    message: pb.AcquireRequest


@dataclass(slots=True)
class Send:
    """Send on the open stream after all that came before, even if it is still connecting."""

    message: pb.AcquireRequest


@dataclass(slots=True)
class Close:
    """Abandon the stream, which may have ended. If silent, its connection may be dead."""

    silent: bool


@dataclass(slots=True)
class Queued:
    position: int


class Granted:
    """Tell the caller that it holds the lock."""


class Extended:
    """A holder's deadline has moved."""


class Downgraded:
    """Tell the caller that its hold is now shared."""


@dataclass(slots=True)
class Lost:
    """Tell the caller to stop using the lock."""

    reason: pb.Reason


class Overdue:
    """Tell the caller to wait no longer for its release, which goes on until Done."""


@dataclass(slots=True)
class Done:
    """The last action."""

    outcome: Outcome
    reason: pb.Reason


Action = Open | Send | Close | Queued | Granted | Extended | Downgraded | Lost | Overdue | Done
