"""Turns the API's messages and statuses into this package's types."""

import contextlib
from dataclasses import dataclass
from datetime import timezone

from google.protobuf.message import DecodeError

from lockbroker import errors
from lockbroker._grpc.call import Status
from lockbroker._protocol.rules import LOSSES, set_duration, to_seconds
from lockbroker.state import Contender, DeadlockStep, Kind, LockState, Wait
from lockbroker.v1 import lock_pb2 as pb

SERVICE = "/lockbroker.v1.LockService/"

_KINDS: dict[int, Kind] = {
    pb.KIND_LOCK: "lock",
    pb.KIND_SEMAPHORE: "semaphore",
    pb.KIND_ELECTION: "election",
}
_REASONS = {name: getattr(pb, name) for name, number in pb.Reason.items() if number}
_REASON_NAMES = {number: name for name, number in _REASONS.items()}
_ERRORS: dict[int, type[errors.LockBrokerError]] = {
    pb.REASON_BUSY: errors.BusyError,
    pb.REASON_INVALID_REQUEST: errors.InvalidError,
    pb.REASON_LIMIT_EXCEEDED: errors.LimitError,
    pb.REASON_KIND_MISMATCH: errors.MismatchError,
    pb.REASON_UNAUTHENTICATED: errors.DeniedError,
    pb.REASON_DENIED: errors.DeniedError,
    pb.REASON_INTERNAL: errors.InternalError,
    **dict.fromkeys(LOSSES, errors.LostError),
}
_LOSSES = {
    pb.REASON_LEASE_EXPIRED: "its lease ran out",
    pb.REASON_REVOKED: "it was revoked",
    pb.REASON_ZNODE_DELETED: "its znode was deleted",
    pb.REASON_SESSION_LOST: "the broker's ZooKeeper session ended",
    pb.REASON_BROKER_STOPPING: "the broker stopped",
}


def to_contender(message: pb.Contender) -> Contender:
    return Contender(
        owner=message.owner,
        token=message.fencing_token,
        shared=message.mode == pb.MODE_SHARED,
        unfair=message.policy == pb.POLICY_UNFAIR,
        value=message.value,
        since=message.since.ToDatetime(timezone.utc),
        age=message.age.ToTimedelta(),
        revoked=message.revoked,
        foreign=message.foreign,
        znode=message.znode,
        expires_in=message.expires_in.ToTimedelta() if message.HasField("expires_in") else None,
        released=message.released,
        waited=message.waited.ToTimedelta(),
        waits_for=tuple(Wait(wait.name, wait.age.ToTimedelta()) for wait in message.waits_for),
    )


def to_state(message: pb.LockState) -> LockState:
    return LockState(
        name=message.name,
        kind=_KINDS.get(message.kind),
        permits=message.permits,
        holders=tuple(map(to_contender, message.holders)),
        waiters=tuple(map(to_contender, message.waiters)),
        holder_count=message.holder_count,
        waiter_count=message.waiter_count,
        path=message.path,
    )


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a call or a channel ended. With no known reason, it came from the network or a proxy."""

    message: str
    reason: pb.Reason = pb.REASON_UNSPECIFIED
    retry_after: float = 0.0  # above zero if the broker is overloaded
    holders: tuple[Contender, ...] = ()
    cycle: tuple[DeadlockStep, ...] = ()

    @classmethod
    def of_channel(cls, failure: pb.Failure) -> "Failure":
        reason = failure.reason if failure.reason in _REASON_NAMES else pb.REASON_UNSPECIFIED
        overloaded = reason == pb.REASON_LIMIT_EXCEEDED and failure.HasField("retry_after")
        delay = max(to_seconds(failure.retry_after), 0.001) if overloaded else 0.0
        holders = tuple(map(to_contender, failure.lock.holders))
        cycle = tuple(DeadlockStep(step.name, step.blocked_by) for step in failure.deadlock.cycle)
        held_by = "" if cycle else _held_by(failure.lock)
        return cls(failure.message + held_by, reason, delay, holders, cycle)

    @classmethod
    def of_call(cls, status: Status) -> "Failure":
        reason = _REASONS.get(status.trailers.get("lockbroker-reason", ""))
        failure = pb.Failure(message=status.message, reason=reason)
        if (delay := status.trailers.get("lockbroker-retry-after-ms", "")).isdecimal():
            set_duration(failure.retry_after, int(delay) / 1000)
        with contextlib.suppress(ValueError, DecodeError):  # The reason stands without them.
            for detail in status.details():
                _ = detail.Unpack(failure.lock) or detail.Unpack(failure.deadlock)
        return cls.of_channel(failure)

    def error(self) -> errors.LockBrokerError:
        kind = errors.DeadlockError if self.cycle else _ERRORS.get(self.reason)
        error = (kind or errors.UnavailableError)(self.message, _REASON_NAMES.get(self.reason))
        if isinstance(error, errors.DeadlockError):
            error.cycle = self.cycle
        if isinstance(error, errors.BusyError):
            error.holders = self.holders
        if isinstance(error, errors.LimitError) and self.retry_after:
            error.retry_after = self.retry_after
        return error


SILENCE = Failure("no answer")


def _held_by(lock: pb.LockState) -> str:
    if not lock.holders:
        return ""
    others = max(lock.holder_count, len(lock.holders)) - 1
    return f", held by {lock.holders[0].owner!r}" + (f" and {others} more" if others else "")


class Failures(dict[object, Failure]):
    """The latest failure of each broker, to explain why none would do."""

    def __str__(self) -> str:
        return "; ".join(f"{broker}: {failure.message}" for broker, failure in self.copy().items())

    def unavailable(self) -> errors.UnavailableError:
        reasons = (_REASON_NAMES.get(failure.reason) for failure in reversed(self.values()))
        reason = next(filter(None, reasons), None)
        return errors.UnavailableError(f"lockbroker is unavailable: {self}", reason)

    def overloaded(self) -> errors.LockBrokerError | None:
        """The refusal with the longest retry delay, if there is one."""
        longest = max(self.values(), key=lambda failure: failure.retry_after)
        return longest.error() if longest.retry_after else None

    def refused(self, reason: pb.Reason) -> errors.LockBrokerError:
        matching = (failure for failure in self.values() if failure.reason == reason)
        return next(matching, Failure(str(self), reason)).error()

    def lost(self, name: str, reason: pb.Reason) -> errors.LostError:
        known = _REASON_NAMES.get(reason)
        why = _LOSSES.get(reason, f"the broker ended its lease with {known or reason}")
        brokers = f" ({self})" if self else ""
        return errors.LostError(f"lock {name!r} was lost: {why}{brokers}", known)
