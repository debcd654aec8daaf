"""Turns the API's messages and statuses into this package's types."""

from datetime import timezone

import grpc

from lockbroker import errors
from lockbroker.state import Contender, Kind, LockState
from lockbroker.v1 import lock_pb2 as pb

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


def reason_of(error: errors.LockBrokerError) -> pb.Reason:
    reason: pb.Reason = _REASONS.get(error.reason or "", pb.REASON_UNSPECIFIED)
    return reason


def from_failure(failure: pb.Failure) -> errors.LockBrokerError:
    """A failure with no known reason came from gRPC or a proxy, and is unavailable."""
    kind = _ERRORS.get(failure.reason, errors.UnavailableError)
    error = kind(failure.message, _REASON_NAMES.get(failure.reason))
    if isinstance(error, errors.BusyError):
        error.holders = tuple(map(to_contender, failure.lock.holders))
    return error


def from_status(status: grpc.aio.AioRpcError) -> errors.LockBrokerError:
    trailers = dict(tuple(status.trailing_metadata() or ()))
    reason = _REASONS.get(str(trailers.get("lockbroker-reason")))
    return from_failure(pb.Failure(reason=reason, message=status.details() or status.code().name))


class Failures:
    """The latest failure of each broker, to explain why none would do."""

    def __init__(self) -> None:
        self.by_broker: dict[str, errors.LockBrokerError] = {}

    def __str__(self) -> str:
        return "; ".join(f"{broker}: {error}" for broker, error in self.by_broker.items())

    def unavailable(self) -> errors.UnavailableError:
        reasons = (error.reason for error in reversed(self.by_broker.values()))
        reason = next(filter(None, reasons), None)
        return errors.UnavailableError(f"lockbroker is unavailable: {self}", reason)

    def lost(self, name: str, reason: pb.Reason) -> errors.LostError:
        known = _REASON_NAMES.get(reason)
        why = _LOSSES.get(reason, f"the broker ended its lease with {known or reason}")
        brokers = f" ({self})" if self.by_broker else ""
        return errors.LostError(f"lock {name!r} was lost: {why}{brokers}", known)
