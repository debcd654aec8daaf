"""The parts of the public classes that never wait, shared by the blocking and asyncio styles."""

import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from lockbroker import _address, _request
from lockbroker._brokers import Brokers
from lockbroker._driver import Driver
from lockbroker._request import OnPosition, Request, Seconds
from lockbroker._security import File, Security, environment
from lockbroker._session import Session
from lockbroker.errors import InvalidError, LostError
from lockbroker.v1 import lock_pb2 as pb

DEFAULT_TTL = 10.0

LockT = TypeVar("LockT")
RLockT = TypeVar("RLockT")
T = TypeVar("T")

# The lease of each re-entrant lock, by name and by thread or task.
Reentries = dict[tuple[str, object], T]


class BaseClient(ABC, Generic[LockT, RLockT]):
    def __init__(
        self,
        address: str | Sequence[str] | None = None,
        *,
        ttl: Seconds = DEFAULT_TTL,
        owner: str | None = None,
        tls: bool = False,
        ca_file: File = None,
        cert_file: File = None,
        key_file: File = None,
        token_file: File = None,
    ) -> None:
        """Checks the options. The client connects on first use.

        Args:
            address: host:port or unix:///path, or several, in a list or with commas between. A
                host name stands for all that it resolves to. LOCKBROKER_ADDR; else 127.0.0.1:5625.
            ttl: The default for each lock.
            owner: The default for each lock; else host/program/pid.
            tls: Turns TLS on, as does any of the next three. LOCKBROKER_TLS.
            ca_file: The authorities to trust in place of the system's. LOCKBROKER_CA_FILE.
            cert_file: With key_file, identifies this client. LOCKBROKER_CERT_FILE.
            key_file: LOCKBROKER_KEY_FILE.
            token_file: Holds a bearer token. It needs TLS, loopback or a Unix socket.
                LOCKBROKER_TOKEN_FILE.
        """
        address = address or environment("ADDR") or _address.DEFAULT
        addresses = _address.parse_list(address if isinstance(address, str) else ",".join(address))
        security = Security(addresses, tls, ca_file, cert_file, key_file, token_file)
        self._session = Session(Brokers(addresses, security))
        self._ttl = _request.check_ttl(ttl)
        self._owner = owner
        self._program = _request.host_and_program()
        self._reentries: Reentries[Any] = {}

    def lock(
        self,
        name: str | Sequence[str],
        *,
        shared: bool = False,
        unfair: bool = False,
        wait: Seconds | None = None,
        ttl: Seconds | None = None,
        owner: str | None = None,
        on_position: OnPosition | None = None,
    ) -> LockT:
        """Describes a lock. Enter the result, or call its `acquire`, to take it.

        Args:
            name: Or up to 64 names, to take all or none. Their order cannot cause a deadlock.
            shared: Holds it together with other shared holders.
            unfair: Gives up first come, first served, for speed under contention.
            wait: How long to wait before BusyError. 0 tries once, and None has no limit.
            ttl: How long the lock outlives a holder that has gone silent, which is also how long
                the holder can be without a broker. It does not limit the hold.
            owner: What others see when they ask who holds the lock.
            on_position: Told the place in the queue as it changes, by the waiting thread or task.
                1 is next, and 0 is any place when unfair.
        """
        message = self._message(name, wait, ttl, owner, unfair)
        if shared:
            message.mode = pb.MODE_SHARED
        return self._new_lock(Request(message, on_position))

    def rlock(
        self,
        name: str,
        *,
        unfair: bool = False,
        wait: Seconds | None = None,
        ttl: Seconds | None = None,
        owner: str | None = None,
        on_position: OnPosition | None = None,
    ) -> RLockT:
        """An exclusive lock that its thread or task can enter again, by any `rlock` of this name.

        Inner blocks get the outermost one's lease, and their options are not used.
        """
        message = self._message(_request.check_name(name), wait, ttl, owner, unfair)
        return self._new_rlock(Request(message, on_position))

    def semaphore(
        self,
        name: str,
        permits: int,
        *,
        wait: Seconds | None = None,
        ttl: Seconds | None = None,
        owner: str | None = None,
        on_position: OnPosition | None = None,
    ) -> LockT:
        """A lock with up to `permits` holders. All contenders must give the same number."""
        message = self._message(name, wait, ttl, owner)
        message.permits = _request.check_number("permits", permits, 32)
        return self._new_lock(Request(message, on_position))

    def campaign(
        self,
        name: str,
        value: str = "",
        *,
        wait: Seconds | None = None,
        ttl: Seconds | None = None,
        owner: str | None = None,
        on_position: OnPosition | None = None,
    ) -> LockT:
        """A bid to lead an election. Followers see `value` for as long as the lease is held."""
        message = self._message(name, wait, ttl, owner)
        message.campaign.value = _request.check_text("value", value, _request.MAX_VALUE)
        return self._new_lock(Request(message, on_position))

    def _message(
        self,
        name: str | Sequence[str],
        wait: Seconds | None,
        ttl: Seconds | None,
        owner: str | None,
        unfair: bool = False,
    ) -> pb.AcquireRequest:
        owner = owner or self._owner or f"{self._program}/{os.getpid()}"
        message = _request.new_message(name, wait, self._ttl if ttl is None else ttl, owner)
        if unfair:
            message.policy = pb.POLICY_UNFAIR
        return message

    @abstractmethod
    def _new_lock(self, request: Request) -> LockT: ...

    @abstractmethod
    def _new_rlock(self, request: Request) -> RLockT: ...


class BaseLease(ABC):
    def __init__(self, driver: Driver) -> None:
        if not driver.granted or driver.machine.grant is None:
            raise driver.error or AssertionError("the wait ended with no outcome")
        self._driver = driver
        self._grant = driver.machine.grant
        self._downgrade_asked = False

    def __repr__(self) -> str:
        return f"<Lease {self.name!r} token={self.token} held={self.held}>"

    @property
    def name(self) -> str:
        """The lock's name, or the first of several."""
        return self._driver.request.name

    @property
    def token(self) -> int:
        """The fencing token. Have whatever the lock protects refuse any below the highest seen."""
        return self._grant.fencing_token

    @property
    def tokens(self) -> tuple[int, ...]:
        """A token for each name, in the order of the request."""
        return tuple(self._grant.fencing_tokens) or (self.token,)

    @property
    def held(self) -> bool:
        """Whether the lock is held at this moment, even after a pause. Once false, it stays so."""
        return self._driver.held()

    @property
    def remaining(self) -> float:
        """The seconds until the lock is lost, unless it is renewed first."""
        return max(self._driver.machine.deadline - time.monotonic(), 0) if self.held else 0

    def ensure_held(self) -> None:
        """Raises LostError unless the lock is held."""
        if not self.held:
            raise self._driver.loss() or LostError(f"lock {self.name!r} has been released")

    def on_lost(self, callback: Callable[[LostError], object]) -> None:
        """Calls back once when the lock is lost, or soon if it has been. A release is no loss.

        The callback runs on the event loop that keeps every lease alive, so it must not block.
        """
        driver = self._driver

        def observer() -> None:
            if driver.lost and observer in driver.observers:
                driver.observers.remove(observer)
                self._soon(lambda: driver.lost and callback(driver.lost))

        driver.observers.append(observer)
        self._soon(observer)

    @abstractmethod
    def _soon(self, callback: Callable[[], object]) -> None: ...

    def _is_over(self) -> bool:
        return self._driver.done or not self.held

    def _ask_to_downgrade(self) -> None:
        self.ensure_held()
        if not self._grant.can_downgrade:
            raise InvalidError(
                "only a fair, exclusive lock outside shared directories can be downgraded"
            )
        self._downgrade_asked = True
        self._soon(self._driver.downgrade)

    def _reenter(self) -> None:
        self.ensure_held()
        if self._downgrade_asked:
            raise InvalidError(f"lock {self.name!r} has been downgraded, so it is not exclusive")

    def _raise_release_failure(self) -> None:
        if failure := self._driver.loss() or self._driver.error:
            raise failure

    def _raise_loss_on_exit(self, leaving: BaseException | None) -> None:
        """A loss outranks the block's own error, but not an exit, a Ctrl-C or a cancellation."""
        loss = self._driver.loss()
        if loss and loss is not leaving and isinstance(leaving, Exception | None):
            raise loss


class Entries(Generic[T]):
    """The open blocks of one lock object, which several threads or tasks may share."""

    def __init__(self) -> None:
        self._mutex = threading.Lock()
        self._entries: list[tuple[object, T]] = []

    def push(self, who: object, entry: T) -> None:
        with self._mutex:
            self._entries.append((who, entry))

    def pop(self, who: object) -> T:
        with self._mutex:
            for index in reversed(range(len(self._entries))):
                # Frameworks may leave a block elsewhere. With one open, there is no doubt which.
                if self._entries[index][0] is who or len(self._entries) == 1:
                    return self._entries.pop(index)[1]
        raise RuntimeError("this thread or task did not enter the lock that it is leaving")
