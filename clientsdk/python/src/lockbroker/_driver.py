"""Connects one lease's state machine to the brokers, the clock and its caller."""

from collections.abc import Sequence
from functools import cached_property

from lockbroker._endpoint import Endpoint
from lockbroker._grpc.connection import Connection
from lockbroker._multiplexer import Multiplexer
from lockbroker._protocol import actions
from lockbroker._protocol.actions import Action, Outcome
from lockbroker._protocol.machine import Machine
from lockbroker._protocol.rules import NEVER
from lockbroker._request import Request
from lockbroker._runtime import clock
from lockbroker._runtime.frames import Sites
from lockbroker._runtime.reactor import Timer
from lockbroker._session import Session
from lockbroker._waiter import Waiter
from lockbroker._wire import SILENCE, Failure, Failures
from lockbroker.errors import InvalidError, LockBrokerError, LostError
from lockbroker.v1 import lock_pb2 as pb

_MOVED = Failure("it is stopping, or has lost ZooKeeper")
_DROPPED = Failure("it dropped the request", pb.REASON_LEASE_EXPIRED)
_TOO_OLD = "the broker is too old for a minimum or maximum hold; upgrade it"


class Driver(Waiter):
    """Callers make it and read it. The methods from `release` on run on the reactor."""

    def __init__(
        self, session: Session, request: Request, caller: str, scope: pb.Scope | None
    ) -> None:
        super().__init__(session, request, caller)
        self.machine = Machine(request.message, scope, session)
        self.downgraded = False
        self.released = False  # the caller has let go, or stopped waiting
        self.lost: LostError | None = None
        self.block: Sites = ()  # the one that it is held for, which is the caller's to set

        self._queued: actions.Queued | None = None  # the latest, if there is someone to tell
        self._reported: actions.Queued | None = None
        self._tried: list[Endpoint] = []  # in this round; the last has the stream
        self._multiplexer: Multiplexer | None = None
        self._channel = 0
        self._stream = 0  # the machine's number for the channel, or 0 before it starts
        self._failure = SILENCE  # why the channel is of no more use, if it comes to that
        self._failures = Failures()
        self._sockets: Sequence[Connection] = ()
        self._timer: Timer | None = None
        self._timer_at = NEVER

    def loss(self) -> LostError | None:
        """Reads the clock, so it is right even when the reactor has had no chance to run."""
        if self.lost or self.released:
            return self.lost
        if self.reactor.is_inherited():
            return LostError(f"lock {self.request.name!r} belongs to the process that forked this")
        if clock.now() >= self.machine.deadline and not self.released:
            # A renewal may be on its way in at this moment, but a loss is final.
            self._lose(pb.REASON_LEASE_EXPIRED)
            self.reactor.post(self._abandon)
        return self.lost

    def held(self) -> bool:
        return self.loss() is None and not self.released

    @cached_property
    def held_locks(self) -> list[pb.HeldLock]:
        assert self.machine.grant
        locks = zip(self.request.names, self.machine.grant.tokens, strict=True)
        return [pb.HeldLock(name=name, fencing_token=token) for name, token in locks]

    def has_news(self) -> bool:
        return self.granted or self.done or self._queued is not self._reported

    def report_position(self) -> bool:
        queued = self._queued
        if queued and queued is not self._reported and self.request.on_position:
            self._reported = queued
            self.request.on_position(queued.position)
        return self.granted or self.done

    def release(self, why: LockBrokerError | None = None) -> None:
        if not self.granted:
            self._fail_wait(why)
        if self._stream:
            self._apply(self.machine.release(clock.now()))
            self.released = True
        else:
            self.released = True
            self._end()

    def downgrade(self) -> None:
        self._apply(self.machine.downgrade(clock.now()))

    def signal_loss(self, why: str) -> None:
        """Tells a holder to stop, though the lock is kept until it has."""
        if self.granted and self.held():
            self.lost = LostError(f"lock {self.request.name!r} was lost: {why}")
            self.notify()

    def on_close(self, why: str = "the client was closed") -> None:
        if self.granted:
            self.signal_loss(why)
            self._abandon()
        else:
            super().on_close()

    def on_exit(self) -> None:
        if self.granted:
            self._apply(self.machine.exit(clock.now()))
        else:
            super().on_exit()

    def is_settled(self) -> bool:
        holding = self.granted and not self.released
        return self.done or (holding and not self.machine.is_shortening())

    def on_message(self, message: pb.AcquireResponse) -> None:
        match message.WhichOneof("event"):
            case "granted" | "queued":
                self._on_served()
            case "move":
                self._failure = _MOVED
            case "lost":
                self._failure = _DROPPED
        self._apply(self.machine.receive(clock.now(), self._stream, message))
        self.session.settle(self)

    def on_end(self, failure: Failure) -> None:
        self._failure = failure
        now = clock.now()
        self._apply(self.machine.ended(now, self._stream, failure.reason, failure.retry_after))

    def _start(self) -> None:
        if not self.done:
            self._apply(self.machine.start(clock.now()))

    def _abandon(self) -> None:
        self.notify()
        self._apply(self.machine.abandon(clock.now()))

    def _on_timer(self) -> None:
        self._timer, self._timer_at = None, NEVER
        if self.is_deserted():
            self.on_close("its event loop was closed")
        self._apply(self.machine.wake(clock.now()))

    def _on_served(self) -> None:
        self.session.brokers.served_by(self._tried[-1])
        if self._failures:
            self._unpin_sockets(keep=self._multiplexer.connection if self._multiplexer else None)
            if self.granted:
                name, broker = self.request.name, str(self._tried[-1])
                self.session.reporter.warn("lock %r has moved to broker %s", name, broker)
            self._failures.clear()

    def _apply(self, todo: list[Action]) -> None:
        for action in todo:
            self._carry_out(action, todo[-1])
        self._set_timer()

    def _carry_out(self, action: Action, last: Action) -> None:
        # A `match` on classes is several times slower.
        if isinstance(action, actions.Send):
            assert self._multiplexer
            self._multiplexer.send(self._channel, action.message)
        elif isinstance(action, actions.Open):
            self._open(action)
        elif isinstance(action, actions.Close):
            assert self._multiplexer
            self._close(self._multiplexer, action.silent, last)
        elif isinstance(action, actions.Granted):
            self._on_granted()
        elif isinstance(action, actions.Done):
            self._finish(action)
        elif isinstance(action, actions.Queued) and self.request.on_position:
            self._queued = action
            self.notify()
        elif isinstance(action, actions.Downgraded):
            self.downgraded = True
            self.notify()
        elif isinstance(action, actions.Lost):
            self.session.reporter.warn("%s", str(self._lose(action.reason)))
            self.session.settle(self)
            self.notify()
        elif isinstance(action, actions.Overdue):
            self.error = self._unconfirmed()
            self._become_overdue()

    def _on_granted(self) -> None:
        self.granted = True
        self.notify()
        if self.reactor.exiting:
            self.reactor.defer(self.on_exit)

    def _open(self, action: actions.Open) -> None:
        if self._failures and not action.tried:
            self._warn_of_retry(self._failures)
        del self._tried[: max(len(self._tried) - action.tried, 0)]
        endpoint = self.session.brokers.best(self.request.smallest_name, self._tried)
        self._tried.append(endpoint)
        multiplexer = self._multiplexer = endpoint.multiplexer(retry=action.stream > 1)
        action.message.owner = action.message.owner or self.session.owner_for(self._caller)
        if endpoint.address.path:
            action.message.free_on_close = True
            self._pin_socket(multiplexer.connection)
        self._stream, self._failure = action.stream, SILENCE
        self._channel = multiplexer.open(self, action.message, self._trace)

    def _close(self, multiplexer: Multiplexer, silent: bool, last: Action) -> None:
        endpoint, self._multiplexer = self._tried[-1], None
        multiplexer.close(self._channel)
        if silent:
            endpoint.distrust(multiplexer.connection)
        outcome = last.outcome if isinstance(last, actions.Done) else None
        if outcome is Outcome.RELEASED:
            return
        if outcome is not Outcome.LOST:
            self._failures[endpoint] = self._failure
        if silent or self._failure is not SILENCE:
            self.session.brokers.failed(endpoint, self._failure)

    def _pin_socket(self, connection: Connection) -> None:
        """Closing a Unix socket frees its locks, so it stays until the lease has moved or ended."""
        others = (c for c in self._sockets if not c.closed and c is not connection)
        self._sockets = (*others, connection)
        connection.users.add(self)

    def _unpin_sockets(self, keep: Connection | None = None) -> None:
        for connection in self._sockets:
            if connection is not keep:
                connection.leave(self)
        self._sockets = (keep,) if keep and keep in self._sockets else ()

    def _finish(self, done: actions.Done) -> None:
        error: LockBrokerError | None = None
        if done.outcome is Outcome.REFUSED and self.machine.were_holds_ignored():
            error = InvalidError(_TOO_OLD, "REASON_INVALID_REQUEST")
        elif done.outcome is Outcome.REFUSED:
            error = self._failures.refused(done.reason)
        elif done.outcome is Outcome.UNAVAILABLE:
            error = self._unconfirmed() if self.granted else self._failures.unavailable()
        elif done.outcome is Outcome.LOST:
            error = self._lose(done.reason)
        self.error = error if self.granted else self.error or error
        self._unpin_sockets()
        self._end()

    def _unconfirmed(self) -> LockBrokerError:
        error, text = self._failures.unavailable(), "no broker confirmed the release of lock %r: %r"
        self.session.reporter.warn(text, self.request.name, str(error))
        return error

    def _lose(self, reason: pb.Reason) -> LostError:
        name, machine = self.request.name, self.machine
        if reason == pb.REASON_LEASE_EXPIRED and machine.is_at_maximum():
            why = f"it has reached its maximum hold of {machine.max_hold:g} s"
            loss = LostError(f"lock {name!r} was lost: {why}", "REASON_LEASE_EXPIRED")
        else:
            loss = self._failures.lost(name, reason)
        self.lost = self.lost or loss
        return self.lost

    def _set_timer(self) -> None:
        """A timer that is too early stays, as most leases end before it fires."""
        wake_at = self.machine.wake_at()
        if self._timer and (self.done or wake_at < self._timer_at):
            self._timer.cancel()
            self._timer = None
        if self._timer is None and wake_at != NEVER:
            self._timer, self._timer_at = self.reactor.at(wake_at, self._on_timer), wake_at
