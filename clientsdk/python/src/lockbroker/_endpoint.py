"""One broker: the connection to it, and whether it works."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from lockbroker._address import Address
from lockbroker._grpc.call import Call, Headers, Status
from lockbroker._grpc.connection import Connection
from lockbroker._grpc.transport import Reader, Transport
from lockbroker._multiplexer import Multiplexer
from lockbroker._ranking import Rank
from lockbroker._runtime import clock
from lockbroker._runtime.native import Job
from lockbroker._runtime.reactor import Reactor
from lockbroker._security import Security

HEALTH_CHECK = "/grpc.health.v1.Health/Check"
SERVING = b"\x08\x01"  # HealthCheckResponse{status: SERVING}

# Retries within this time of a failed dial share its failure, so that thousands of leases do not
# each dial a dead broker.
_REDIAL_AFTER = 0.02
_PROBE_EVERY, _PROBE_TIMEOUT = 1.0, 3.0
# A timer takes up room until its time, even if it is cancelled.
_LONGEST_TIMER = 10.0


class Endpoint:
    def __init__(
        self, reactor: Reactor, security: Security, address: Address, target: Address
    ) -> None:
        self.reactor = reactor
        self.security = security
        self.address = address  # as configured
        self.target = target  # as dialled, or a host name that did not resolve
        self.lookup_error = ""
        self.rank = Rank(target)
        self.health: Literal["untried", "working", "failing", "gone"] = "untried"
        self._connection: Connection | None = None  # what new calls use
        self._multiplexer: Multiplexer | None = None  # what new leases use
        self._redial_at = 0.0
        self._probe: Attempt | None = None
        self._probe_at = 0.0

    def __str__(self) -> str:
        same = self.target == self.address
        return str(self.address) if same else f"{self.address} ({self.target})"

    def connection(self, retry: bool = False) -> Connection:
        old = self._connection
        if old and (old.takes_calls() or (retry and old.has_failed and self._dialled_just_now())):
            return old
        self._disconnect()
        tls = self.security.tls(self.address)

        def dial(reader: Reader) -> Transport:
            if self.lookup_error:
                raise OSError(self.lookup_error)
            return Transport(self.reactor, self.target, tls, reader)

        authority = "localhost" if self.address.path else str(self.address)
        self._connection = Connection(self.reactor, ("https" if tls else "http", authority), dial)
        self._connection.users.add(self)
        self._redial_at = clock.now() + _REDIAL_AFTER
        return self._connection

    def multiplexer(self, retry: bool) -> Multiplexer:
        if not (self._multiplexer and self._multiplexer.takes_leases):
            self._multiplexer = Multiplexer(
                self.reactor, self.connection(retry), self.security.headers()
            )
        return self._multiplexer

    def distrust(self, connection: Connection) -> None:
        """Gives later calls a new connection, as this one has been silent."""
        if self._connection is connection:
            self._disconnect()

    def works(self) -> None:
        if self.health in ("untried", "failing"):
            self.health = "working"

    def fails(self) -> None:
        if self.health in ("untried", "working"):
            self.health, self._probe_at = "failing", clock.now() + _PROBE_EVERY

    def probe_if_due(self) -> None:
        """Finds out whether it works again, so that no request has to wait to."""
        if not self._probe and clock.now() >= self._probe_at:
            self._probe = Attempt(self, HEALTH_CHECK, (), self._on_probe_answer, self._on_probe_end)
            self._probe.start(b"", _PROBE_TIMEOUT)

    def retire(self) -> None:
        """Its connection closes once the calls under way have ended."""
        self.health = "gone"
        if self._probe:
            self._probe.cancel()
        self._disconnect()

    def _dialled_just_now(self) -> bool:
        return clock.now() < self._redial_at

    def _disconnect(self) -> None:
        if self._multiplexer:
            self._multiplexer.retire()
        if self._connection:
            self._connection.leave(self)
        self._connection = self._multiplexer = None

    def _on_probe_answer(self, answer: bytes) -> None:
        if answer == SERVING:
            self.works()

    def _on_probe_end(self, status: Status) -> None:
        self._probe, self._probe_at = None, clock.now() + _PROBE_EVERY
        if status.unimplemented:  # A proxy may pass only the lock service.
            self.works()


class Attempt:
    """A call with one request, to one broker, which must begin to answer in time."""

    def __init__(
        self,
        endpoint: Endpoint,
        path: str,
        headers: Headers,
        on_message: Callable[[bytes], object],
        on_end: Callable[[Status], object],
    ) -> None:
        self.endpoint = endpoint
        self.call = Call(path, (*endpoint.security.headers(), *headers), self)
        self._connection = endpoint.connection()
        self._on_message = on_message
        self._on_end = on_end

    def start(self, request: bytes, timeout: float) -> None:
        self._connection.start(self.call)
        self._connection.send(self.call, request, last=True)
        self._await_answer(timeout)

    def cancel(self) -> None:
        self._timer.cancel()
        self._connection.cancel(self.call)

    def on_open(self) -> None:
        pass

    def on_message(self, data: bytes) -> None:
        self._timer.cancel()
        self._on_message(data)

    def on_end(self, status: Status) -> None:
        self._timer.cancel()
        self._on_end(status)

    def _await_answer(self, timeout: float) -> None:
        rest = timeout - _LONGEST_TIMER
        then: Job = partial(self._await_answer, rest) if rest > 0 else self._on_silence
        self._timer = self.endpoint.reactor.after(min(timeout, _LONGEST_TIMER), then)

    def _on_silence(self) -> None:
        self.cancel()
        self.endpoint.distrust(self._connection)
        self._on_end(Status("no answer"))
