"""The endpoints that the configured addresses stand for, and the choice between them."""

import _socket
import contextlib
from collections.abc import Container, Sequence
from functools import partial

from lockbroker._address import Address
from lockbroker._endpoint import Endpoint
from lockbroker._grpc.transport import describe
from lockbroker._protocol.rules import RETRYABLE
from lockbroker._ranking import key_of
from lockbroker._reporter import Reporter
from lockbroker._runtime import clock, native
from lockbroker._runtime.native import Job
from lockbroker._runtime.reactor import Reactor
from lockbroker._security import Security
from lockbroker._wire import Failure

_LOOKUP_TIMEOUT = 3.0
_LOOKUP_AFTER_FAILURE = 1.0
_LOOKUP_EVERY = 10.0


class Brokers:
    def __init__(
        self, reactor: Reactor, reporter: Reporter, addresses: Sequence[Address], security: Security
    ) -> None:
        self.endpoints: list[Endpoint] = []  # empty until every address has been looked up
        self.reached = False  # some broker has taken a call up
        self._reactor = reactor
        self._reporter = reporter
        self._addresses = addresses
        self._new_endpoint = partial(Endpoint, reactor, security)
        self._found = {a: [self._new_endpoint(a, a)] for a in addresses if a.path or a.ip}
        self._hosts = [address for address in addresses if address not in self._found]
        self._looking_up: set[Address] = set()
        self._looked_up_at = -_LOOKUP_EVERY
        self._waiting: list[Job] = []
        self._publish()

    def when_known(self, job: Job) -> None:
        if self._hosts:
            self._refresh(_LOOKUP_EVERY)
        if self.endpoints:
            job()
        else:
            self._waiting.append(job)

    def best(self, name: str, tried: Container[object]) -> Endpoint:
        if len(self.endpoints) == 1:
            return self.endpoints[0]
        for endpoint in self.endpoints:
            if endpoint.health == "failing":
                endpoint.probe_if_due()
        key = key_of(name)
        return min(
            self.endpoints, key=lambda e: (e in tried, e.health == "failing", e.rank.place(key))
        )

    def served_by(self, endpoint: Endpoint) -> None:
        self.reached = True
        endpoint.works()

    def failed(self, endpoint: Endpoint, failure: Failure) -> None:
        if failure.reason not in RETRYABLE:  # The broker works, and has said no.
            self.served_by(endpoint)
            return
        # That a host listens on only some of its addresses is nothing wrong.
        alone = self._found.get(endpoint.address) == [endpoint]
        if endpoint.health == "working" or (endpoint.health == "untried" and alone):
            self._reporter.warn("broker %s has failed: %r", str(endpoint), failure.message)
        endpoint.fails()
        self._refresh(_LOOKUP_AFTER_FAILURE)

    def close(self) -> None:
        self._hosts.clear()
        while self._found:
            for endpoint in self._found.popitem()[1]:
                endpoint.retire()

    def _refresh(self, max_age: float) -> None:
        if clock.now() - self._looked_up_at < max_age:
            return
        self._looked_up_at = clock.now()
        for address in set(self._hosts) - self._looking_up:
            if address not in self._found:
                self._reactor.after(_LOOKUP_TIMEOUT, partial(self._stop_waiting_for, address))
            with contextlib.suppress(RuntimeError):  # No thread can start, as at exit.
                native.start_thread(partial(self._look_up, address))
                self._looking_up.add(address)

    def _look_up(self, address: Address) -> None:
        """It blocks, so it has a thread of its own."""
        hosts, error = set(), ""
        try:
            found = _socket.getaddrinfo(address.host.encode(), None, 0, _socket.SOCK_STREAM)
            hosts = {str(info[4][0]) for info in found}
        except OSError as failure:
            error = describe(failure)
        targets = {Address(host, address.port) for host in hosts}
        self._reactor.post(partial(self._on_lookup, address, targets, error))

    def _on_lookup(self, address: Address, targets: set[Address], error: str) -> None:
        self._looking_up.discard(address)
        self._update(address, targets, error)

    def _stop_waiting_for(self, address: Address) -> None:
        if address not in self._found:
            self._update(address, set(), "no answer")

    def _update(self, address: Address, targets: set[Address], error: str) -> None:
        if address not in self._hosts:
            return
        known = {endpoint.target: endpoint for endpoint in self._found.get(address, ())}
        targets = targets or set(known) or {address}  # What was found last stands.
        found = [known.pop(t) if t in known else self._new_endpoint(address, t) for t in targets]
        if address in targets:
            found[0].lookup_error = f"its name cannot be looked up: {error}"
        for endpoint in known.values():
            endpoint.retire()
        self._found[address] = found
        self._publish()

    def _publish(self) -> None:
        if len(self._found) == len(self._addresses):
            self.endpoints = [endpoint for found in self._found.values() for endpoint in found]
            waiting, self._waiting = self._waiting, []
            for job in waiting:
                job()
