"""The ways in which a call fails."""

from collections.abc import Sequence

from lockbroker.state import Contender


class LockBrokerError(Exception):
    """The base of this package's errors.

    `reason` is the broker's exact cause, such as "REASON_REVOKED", if there is one.
    """

    def __init__(self, message: str, reason: str | None = None) -> None:
        super().__init__(message)
        self.reason = reason


class BusyError(LockBrokerError):
    """Someone else held or awaited the lock for as long as the caller would wait."""

    holders: Sequence[Contender] = ()
    """Up to 16 of them, if the broker could read them."""


class LostError(LockBrokerError):
    """A lock was held and no longer is."""


class UnavailableError(LockBrokerError):
    """No broker could answer. It says nothing about the lock."""


class InvalidError(LockBrokerError, ValueError):
    """The request or the options are wrong."""


class DeniedError(LockBrokerError):
    """The credentials are missing or wrong, or do not allow the call."""


class MismatchError(LockBrokerError):
    """The name is in use as another kind of lock, or with other permits."""


class LimitError(LockBrokerError):
    """One of the broker's limits was reached."""


class InternalError(LockBrokerError):
    """A fault in the broker."""


class WaitCancelledError(LockBrokerError):
    """Another thread called `Lock.cancel`."""


class ClosedError(LockBrokerError):
    """The client has been closed."""


class ForkError(LockBrokerError):
    """This process was forked from one that had already used a client."""
