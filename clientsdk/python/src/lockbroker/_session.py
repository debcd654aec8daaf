"""A client's life in one process: its brokers, and the work under way."""

import os
from collections.abc import Sequence
from random import SystemRandom
from typing import Protocol

from lockbroker._address import Address
from lockbroker._brokers import Brokers
from lockbroker._reporter import Reporter
from lockbroker._request import part_of_owner, process_owner
from lockbroker._runtime import process
from lockbroker._runtime.observable import Observable
from lockbroker._runtime.reactor import Reactor
from lockbroker._security import Security
from lockbroker.errors import ClosedError, ForkError

# The functions of `random` would disturb a sequence that the application has seeded.
jitter = SystemRandom().random

_LEASE_ID_BYTES = 16


class Member(Protocol):
    """A lease or a query."""

    def on_close(self) -> None: ...
    def on_exit(self) -> None: ...
    def on_inherited(self) -> None: ...

    def is_settled(self) -> bool:
        """Whether its broker has heard of the closing or the exit."""


class Session(Observable):
    """Once made, it belongs to the reactor."""

    def __init__(self, reactor: Reactor, addresses: Sequence[Address], security: Security) -> None:
        super().__init__(reactor)
        self.reporter = Reporter(self.reactor)
        self.brokers = Brokers(self.reactor, self.reporter, addresses, security)
        self.closed = False
        self.has_closed = False  # and brokers have been told, as far as they can be
        self._addresses = frozenset(addresses)
        self._owner = process_owner()
        self._members: set[Member] = set()
        self._unsettled: set[Member] = set()
        self._wanted = True
        self._lease_ids: list[bytes] = []

    def owner_for(self, caller: str) -> str:
        return f"{self._owner}/{part_of_owner(caller)}"

    def has_the_brokers_of(self, other: "Session") -> bool:
        """Any thread may ask. A session that was inherited by a fork has none of the child's."""
        return self is other or (self.reactor, self._addresses) == (other.reactor, other._addresses)

    def admit(self, member: Member) -> None:
        self._members.add(member)
        self.reactor.tenants.add(self)

    def dismiss(self, member: Member) -> None:
        self._members.discard(member)
        self._end_if_unused()
        self.settle(member)

    def settle(self, member: Member) -> None:
        """A member may have become settled."""
        if member in self._unsettled and member.is_settled():
            self._unsettled.remove(member)
            self._report_closing()

    def count_brokers(self) -> int:
        return len(self.brokers.endpoints)

    def has_reached_a_broker(self) -> bool:
        return self.brokers.reached

    def random(self) -> float:
        return jitter()

    def new_lease_id(self) -> bytes:
        """Each read of the system's source would hand the interpreter lock to another thread."""
        if not self._lease_ids:
            pool, size = os.urandom(_LEASE_ID_BYTES * 64), _LEASE_ID_BYTES
            self._lease_ids = [pool[i : i + size] for i in range(0, len(pool), size)]
        return self._lease_ids.pop()

    def close(self) -> None:
        if not self.closed:
            self.closed = self.reporter.muted = True
            for member in self._members.copy():
                member.on_close()
            self._find_unsettled()
            self.drop()
            self._report_closing()

    def drop(self) -> None:
        """No new work can come. Leases that are held live on."""
        self._wanted = False
        self._end_if_unused()

    def on_exit(self) -> None:
        for member in self._members.copy():
            member.on_exit()
        self._find_unsettled()

    def is_ready_for_exit(self) -> bool:
        return not self._unsettled

    def on_inherited(self) -> None:
        while self._members:
            self._members.pop().on_inherited()
        self.has_closed = True
        self.notify()

    def _find_unsettled(self) -> None:
        self._unsettled = {member for member in self._members if not member.is_settled()}

    def _report_closing(self) -> None:
        if self.closed and not self._unsettled:
            self.reactor.defer(self._finish_closing)  # once its sockets have closed

    def _finish_closing(self) -> None:
        self.has_closed = True
        self.notify()

    def _end_if_unused(self) -> None:
        if not self._wanted and not self._members:
            self.brokers.close()
            self.reactor.tenants.discard(self)


class Sessions:
    """What the application's objects hold: a client's session in each process that uses it."""

    def __init__(self, addresses: Sequence[Address], security: Security) -> None:
        self._addresses = addresses
        self._security = security
        self._by_reactor: dict[Reactor, Session] = {}  # so that threads that race need no lock
        self._closed = False

    def __del__(self) -> None:
        if session := self._open_session():
            session.reactor.post(session.drop)

    def session(self) -> Session:
        """For a call that is about to wait for it."""
        reactor = process.reactor()
        if not (session := self._by_reactor.get(reactor)):
            session = Session(reactor, self._addresses, self._security)
            session = self._by_reactor.setdefault(reactor, session)
        if self._closed:
            raise closed_error()
        if not reactor.can_be_awaited():
            raise ClosedError("a finaliser can release a lock or close a client, and no more")
        return session

    def close(self) -> Session | None:
        """Returns the session, if there is one to wait for."""
        self._closed = True
        if session := self._open_session():
            session.reactor.post(session.close)
        return session

    def _open_session(self) -> Session | None:
        sessions = self._by_reactor.copy().values()
        return next((s for s in sessions if not (s.has_closed or s.reactor.is_inherited())), None)


def closed_error() -> ClosedError:
    return ClosedError("the lockbroker client is closed")


def fork_error() -> ForkError:
    return ForkError("this call began in the process that forked this one, and goes on only there")
