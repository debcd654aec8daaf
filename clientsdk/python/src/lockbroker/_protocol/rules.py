"""The protocol's times, and what each reason means to a client."""

import math

from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message

from lockbroker.v1 import lock_pb2 as pb

NEVER = math.inf

MIN_INTERVAL = 0.02
MAX_INTERVAL = 5.0
PROBE_AFTER = 1.0
MIN_PATIENCE = 0.05
FIRST_PATIENCE = 2.0
MAX_PATIENCE = 5.0
# A wake-up this late means that the process was paused, and an answer may lie unread.
PAUSE_SIGN = 0.05
MIN_BACKOFF = 0.01
MAX_BACKOFF = 0.25
WITHDRAW_GRACE = 1.0
RELEASE_GRACE = 2.0
EXIT_TTL = 2.0
OVERDUE_AFTER = 20.0
MAXIMUM_SLACK = 1.0
# After a long outage retries slow down: a waiter's place has lapsed, and a holder has time.
LONG_OUTAGE = 30.0
LONG_OUTAGE_FACTOR = 4

# Another broker, or the same one later, may do better.
RETRYABLE = frozenset(
    {
        pb.REASON_UNSPECIFIED,
        pb.REASON_NO_ZOOKEEPER,
        pb.REASON_BROKER_STOPPING,
        pb.REASON_SESSION_LOST,
    }
)
# A broker that is too old to know a repeated release calls it invalid.
RETRYABLE_RELEASE = RETRYABLE | {
    pb.REASON_LIMIT_EXCEEDED,
    pb.REASON_HOLDER_UNREACHABLE,
    pb.REASON_INVALID_REQUEST,
}
RETRYABLE_HOLD = RETRYABLE | {pb.REASON_LIMIT_EXCEEDED}
# The stream stays open, and a release passes the lock on sooner.
AWAITS_ACKNOWLEDGEMENT = frozenset({pb.REASON_REVOKED, pb.REASON_ZNODE_DELETED})
LOSSES = AWAITS_ACKNOWLEDGEMENT | {pb.REASON_LEASE_EXPIRED}


def backoff(rounds: int, random: float) -> float:
    """The pause after a number of earlier failed rounds. `random` is in [0, 1)."""
    return min(MIN_BACKOFF * (1 << min(rounds, 8)), MAX_BACKOFF) * (1 - random / 2)


def jittered(delay: float, random: float) -> float:
    """A broker's retry delay, and a part of it more."""
    return delay * (1 + random)


def pause(rounds: int, delay: float, random: float) -> float:
    """The time between two rounds of a call."""
    return max(backoff(rounds, random), jittered(delay, random))


def end_of(message: Message, duration: str, now: float) -> float:
    """When a duration that starts now is over, if the message has it."""
    return now + to_seconds(getattr(message, duration)) if message.HasField(duration) else NEVER


def to_seconds(duration: Duration) -> float:
    return duration.seconds + duration.nanos / 1e9


def set_duration(duration: Duration, seconds: float) -> None:
    duration.seconds, duration.nanos = divmod(round(seconds * 1e9), 1_000_000_000)
