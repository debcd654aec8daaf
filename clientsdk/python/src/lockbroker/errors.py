"""The ways in which a call fails."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from lockbroker.state import Contender, DeadlockStep

ErrorKind = Literal[
    "busy",
    "lost",
    "released",
    "unavailable",
    "invalid",
    "denied",
    "mismatch",
    "limit",
    "internal",
    "closed",
    "cancelled",
]


class LockBrokerError(Exception):
    """The base of this package's errors.

    `kind` is the same word in every SDK. `reason` is the broker's exact cause, such as
    "REASON_REVOKED", if there is one.
    """

    kind: ClassVar[ErrorKind]

    def __init__(self, message: str, reason: str | None = None) -> None:
        super().__init__(message)
        self.reason = reason


class BusyError(LockBrokerError):
    """Someone else held or awaited the lock for as long as the caller would wait."""

    kind = "busy"
    holders: Sequence[Contender] = ()
    """Up to 16 of them, if the broker could read them."""


class DeadlockError(BusyError):
    """The wait could never have ended, so the broker failed it. Let go of what is held."""

    cycle: Sequence[DeadlockStep] = ()
    """This wait comes first. Each step's holder waits in the next, and the last is the caller."""


class LostError(LockBrokerError):
    """A lock was held and no longer is."""

    kind: ClassVar[ErrorKind] = "lost"


class ReleasedError(LostError):
    """A lease was used after its own release."""

    kind = "released"


class UnavailableError(LockBrokerError):
    """No broker could answer. It says nothing about the lock."""

    kind = "unavailable"


class InvalidError(LockBrokerError, ValueError):
    """The request or the options are wrong."""

    kind = "invalid"


class DeniedError(LockBrokerError):
    """The credentials are missing or wrong, or do not allow the call."""

    kind = "denied"


class MismatchError(LockBrokerError):
    """The name is in use as another kind of lock, or with other permits."""

    kind = "mismatch"


class LimitError(LockBrokerError):
    """One of the broker's limits was reached, or it stayed overloaded for too long."""

    kind = "limit"
    retry_after: float | None = None
    """If the broker is overloaded, the seconds after which it is worth asking again."""


class InternalError(LockBrokerError):
    """A fault in the broker."""

    kind = "internal"


class WaitCancelledError(LockBrokerError):
    """Another thread called `Lock.cancel`."""

    kind = "cancelled"


class ClosedError(LockBrokerError):
    """The client has been closed, or the interpreter is exiting."""

    kind = "closed"


class ForkError(ClosedError):
    """The call began in the process that forked this one, and goes on only there."""
