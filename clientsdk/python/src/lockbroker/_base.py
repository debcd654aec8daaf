"""The parts of the public classes that never wait, shared by the blocking and asyncio styles."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from lockbroker import _address, _request
from lockbroker._request import OnPosition, Options, Request, Seconds
from lockbroker._security import File, Security, environment
from lockbroker._session import Sessions
from lockbroker.v1 import lock_pb2 as pb

if TYPE_CHECKING:
    from typing_extensions import Unpack

DEFAULT_TTL = 10.0
# How long closing waits for brokers to hear of it. What is left goes on in the background.
CLOSE_PATIENCE = 1.0

LockT = TypeVar("LockT")
RLockT = TypeVar("RLockT")
T = TypeVar("T")

# A re-entrant lock's name, its process, and its thread or task.
Reentrant = tuple[str, int, object]
Reentries = dict[Reentrant, T]


class BaseClient(ABC, Generic[LockT, RLockT]):
    def __init__(
        self,
        address: str | Sequence[str] | None = None,
        *,
        ttl: Seconds = DEFAULT_TTL,
        owner: str | None = None,
        fail_on_deadlock: bool = False,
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
            owner: The default for each lock; else host/program/pid/thread, or task.
            fail_on_deadlock: The default for each lock.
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
        self._sessions = Sessions(addresses, security)
        self._ttl = _request.check_ttl(ttl)
        self._owner = owner
        self._fail_on_deadlock = fail_on_deadlock
        self._reentries: Reentries[Any] = {}

    def lock(
        self,
        name: str | Sequence[str],
        *,
        shared: bool = False,
        unfair: bool = False,
        **options: "Unpack[Options]",
    ) -> LockT:
        """Describes a lock. Enter the result, or call its `acquire`, to take it.

        Args:
            name: Or up to 64 names, to take all or none. Their order cannot cause a deadlock.
            shared: Holds it together with other shared holders.
            unfair: Gives up first come, first served, for speed under contention.
            wait: How long to wait before BusyError. 0 tries once, and None has no limit.
            ttl: How long the lock outlives a holder that has gone silent, which is also how long
                the holder can be without a broker. It does not limit the hold.
            min_hold: The lock stays taken for this long after the grant, even if it is released
                sooner or its holder dies.
            max_hold: The lock is lost this long after the grant at the latest.
            owner: What others see when they ask who holds the lock.
            fail_on_deadlock: Says that every lock that this thread or task has acquired or
                inherited stays held while it waits. Otherwise only the `with` blocks that it is
                running can lead to a DeadlockError.
            on_position: Told the place in the queue as it changes, by the waiting thread or task.
                1 is next, and 0 is any place when unfair.
        """
        request = self._describe(name, unfair, **options)
        if shared:
            request.message.mode = pb.MODE_SHARED
        return self._new_lock(request)

    def rlock(self, name: str, *, unfair: bool = False, **options: "Unpack[Options]") -> RLockT:
        """An exclusive lock that its thread or task can enter again, by any `rlock` of this name.

        Inner blocks get the outermost one's lease, and their options are not used.
        """
        request = self._describe(_request.check_name(name), unfair, **options)
        return self._new_rlock(request)

    def semaphore(self, name: str, permits: int, **options: "Unpack[Options]") -> LockT:
        """A lock with up to `permits` holders. All contenders must give the same number."""
        request = self._describe(name, False, **options)
        request.message.permits = _request.check_number("permits", permits, 32)
        return self._new_lock(request)

    def campaign(self, name: str, value: str = "", **options: "Unpack[Options]") -> LockT:
        """A bid to lead an election. Followers see `value` for as long as the lease is held."""
        request = self._describe(name, False, **options)
        request.message.campaign.value = _request.check_text("value", value, _request.MAX_VALUE)
        return self._new_lock(request)

    def _describe(
        self,
        name: str | Sequence[str],
        unfair: bool,
        /,
        *,
        wait: Seconds | None = None,
        ttl: Seconds | None = None,
        min_hold: Seconds | None = None,
        max_hold: Seconds | None = None,
        owner: str | None = None,
        fail_on_deadlock: bool | None = None,
        on_position: OnPosition | None = None,
    ) -> Request:
        ttl = self._ttl if ttl is None else ttl
        message = _request.new_message(name, wait, ttl, owner or self._owner)
        _request.set_holds(message, min_hold, max_hold)
        if unfair:
            message.policy = pb.POLICY_UNFAIR
        if fail_on_deadlock is None:
            fail_on_deadlock = self._fail_on_deadlock
        return Request(message, on_position, fail_on_deadlock)

    @abstractmethod
    def _new_lock(self, request: Request) -> LockT: ...

    @abstractmethod
    def _new_rlock(self, request: Request) -> RLockT: ...
