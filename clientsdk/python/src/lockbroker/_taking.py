"""One AcquireLease with all of its repeats, and the undoing of one that has been given up."""

import secrets
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from lockbroker._base_handle import MIN_PATIENCE, PATIENCE, BaseHandle
from lockbroker._protocol import rules
from lockbroker._protocol.rules import NEVER, set_duration, to_seconds
from lockbroker._request import Request, Seconds, check_ttl
from lockbroker._round import Question, Round, retry_delay
from lockbroker._runtime import clock
from lockbroker._runtime.reactor import Timer
from lockbroker._session import Session, jitter
from lockbroker._waiter import Waiter
from lockbroker._wire import SERVICE
from lockbroker.errors import BusyError, LockBrokerError, LostError, UnavailableError
from lockbroker.v1 import lock_pb2 as pb

HandleT = TypeVar("HandleT", bound=BaseHandle)

# How long a caller whose request has failed waits for it to be undone.
_UNDO_GRACE = 2.0
_UNDO_PAUSE = 1.0
# The call has no `queued`. One that a broker has kept for this long is taken to have been.
_QUEUED_AFTER = 1.0


class Taking(Waiter, Generic[HandleT]):
    """It follows a waiter's rules for retries. Once it has an error, it is undoing the request."""

    def __init__(
        self,
        session: Session,
        request: Request,
        caller: str,
        scope: pb.Scope | None,
        ttl: Seconds,
        new_handle: Callable[[str, Sequence[str]], HandleT],
    ) -> None:
        super().__init__(session, request, caller)
        self._new_handle = new_handle
        self._ttl = check_ttl(ttl)
        self._call = call = pb.AcquireLeaseRequest(scope=scope)
        for field, value in request.message.ListFields():
            if field.name != "policy":  # It is always fair.
                call.MergeFrom(pb.AcquireLeaseRequest(**{field.name: value}))
        call.owner = call.owner or session.owner_for(caller)
        set_duration(call.ttl, self._ttl)
        self._wait_end = rules.end_of(call, "wait", clock.now())
        self._gives_up_at = rules.end_of(call.scope, "gives_up_in", clock.now())
        self._undo_end = NEVER
        self._patience = PATIENCE
        self._under_way: Round[Any] | Timer | None = None
        self._rounds = 0
        self._round_at = self._sent_at = 0.0
        self._reached = False
        self._start_afresh()

    def collect(self) -> HandleT:
        """For the caller, once the wait is over. Until then, `release` still undoes a grant."""
        if self.error or not self._handle:
            raise self.error or AssertionError("the wait ended with no outcome")
        self.reactor.post(self._end)
        return self._handle

    def release(self, why: LockBrokerError | None = None) -> None:
        if self.error:
            return
        self._stop()
        self._fail_wait(why)
        self.granted = False
        if not self._in_doubt:
            self._end()
            return
        # The lock would stay taken for its ttl. If it is only now granted, no minimum must keep it.
        self._call.ClearField("min_hold")
        self._call.ClearField("scope")
        self._wait_end, self._gives_up_at, self._undo_end = 0, NEVER, clock.now() + self._ttl
        self._patience = MIN_PATIENCE
        self.reactor.after(_UNDO_GRACE, self._become_overdue)
        self._undo()

    def _start_afresh(self) -> None:
        self._call.lease_id, self._call.first_attempt = secrets.token_urlsafe(), True
        self._handle: HandleT | None = None
        self._in_doubt = False  # the lock may have been granted, and the caller does not have it

    def _start(self) -> None:
        if not self.done:
            self._handle = None
            path, read = SERVICE + "AcquireLease", pb.AcquireLeaseResponse.FromString
            name = self.request.smallest_name
            call = Question(path, name, self._next_call, read, "lease call", self._next_patience)
            self._ask(call, self._on_grant)

    def _next_call(self) -> bytes:
        call, now = self._call, clock.now()
        self._sent_at = now
        if self._wait_end != NEVER:
            set_duration(call.wait, self._wait_left())
        if self._gives_up_at != NEVER:
            set_duration(call.scope.gives_up_in, max(self._gives_up_at - now, 0))
        data = call.SerializeToString()
        call.first_attempt = False
        return data

    def _next_patience(self) -> float:
        return self._wait_left() + self._patience

    def _wait_left(self) -> float:
        return max(self._wait_end - clock.now(), 0)

    def _ask(self, question: Question[Any], then: Callable[[Any], object]) -> None:
        self._stop()
        self._round_at = clock.now()
        self._under_way = Round(self.session.brokers, question, self._trace, then, self._on_error)

    def _stop(self) -> None:
        under_way, self._under_way = self._under_way, None
        if under_way:
            under_way.cancel()
        if isinstance(under_way, Round) and under_way.in_doubt:
            self._in_doubt = True
            self._reached |= clock.now() - self._round_at > _QUEUED_AFTER

    def _on_grant(self, grant: pb.AcquireLeaseResponse) -> None:
        handle = self._handle = self._new_handle(grant.lease, self.request.names)
        until = self._sent_at + to_seconds(grant.waited) + to_seconds(grant.valid_for)
        handle._promise(grant.fencing_tokens or [grant.fencing_token], until)
        self._in_doubt = True
        if self.error:
            self._undo()
        elif handle.remaining < min(self._ttl, to_seconds(self._call.max_hold) or NEVER) / 2:
            self._ask(handle._renewal(), self._hand_over)
        else:
            self._hand_over()

    def _hand_over(self, _: object = None) -> None:
        self._stop()
        if self.is_deserted():
            self.release()
        else:
            self.granted = True
            self.notify()

    def _on_error(self, error: LockBrokerError, may_pass: bool) -> None:
        self._stop()
        if self.error:
            self._undo_again(error, may_pass)
            return
        if isinstance(error, BusyError):
            self._in_doubt = False
        elif isinstance(error, LostError) and error.reason != "REASON_REVOKED":
            self._start_afresh()
            error = UnavailableError(f"the broker dropped the request: {error}", error.reason)
            may_pass = True
        delay, left = retry_delay(error), self._wait_left()
        hopeless = left == NEVER and not (self._reached or self.session.has_reached_a_broker())
        if not may_pass or left == 0 or delay > left or hopeless:
            self.release(error)
        else:
            self._warn_of_retry(error)
            pause = rules.pause(self._rounds, delay, jitter())
            self._rounds += 1
            self._under_way = self.reactor.after(min(pause, left), self._start)

    def _undo(self) -> None:
        if self._handle:
            self._ask(self._handle._give_up(), lambda _: self._end())
        else:
            self._start()

    def _undo_again(self, error: LockBrokerError, may_pass: bool) -> None:
        if may_pass and clock.now() < self._undo_end and not self.session.closed:
            self._patience = PATIENCE
            pause = rules.jittered(max(retry_delay(error), _UNDO_PAUSE), jitter())
            self._under_way = self.reactor.after(pause, self._undo)
        else:
            self._end()

    def _end(self) -> None:
        self._stop()
        super()._end()
