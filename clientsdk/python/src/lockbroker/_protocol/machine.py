"""One request and then its lease."""

from collections.abc import Callable
from enum import IntEnum
from typing import Literal

from lockbroker._protocol import rules
from lockbroker._protocol.actions import (
    Action,
    Close,
    Done,
    Downgraded,
    Extended,
    Granted,
    Lost,
    Open,
    Outcome,
    Queued,
    Send,
)
from lockbroker._protocol.rules import NEVER
from lockbroker._protocol.stream import StreamState
from lockbroker.v1 import lock_pb2 as pb

# Confirming is granted, but with too little of the promise left to tell the caller.
State = Literal["waiting", "confirming", "holding", "lost", "releasing", "done"]

_RELEASE = Send(pb.AcquireRequest(release=True))
_DOWNGRADE = Send(pb.AcquireRequest(downgrade=True))


class _Downgrade(IntEnum):
    NOT_ASKED = 0
    ASKED = 1
    SENT = 2
    CONFIRMED = 3


class Machine:
    """A driver calls `start`, and then reports what happens.

    It carries out the returned actions in order, and then reads `wake_at` again. The time that it
    passes must never go back, and must be read before the actions are carried out.
    """

    def __init__(
        self,
        request: pb.AcquireRequest,
        new_lease_id: Callable[[], bytes],
        random: Callable[[], float],
    ) -> None:
        self.addresses = 1  # how many brokers there are, which may change
        self.grant: pb.Granted | None = None  # fixed from the Granted action on
        self.deadline = 0.0

        self._request = request
        self._new_lease_id = new_lease_id
        self._random = random
        self._ttl = self._valid_for = rules.to_seconds(request.ttl)
        self._wait_end = NEVER
        self._state: State = "waiting"
        self._limit = NEVER  # when the state has lasted too long
        self._lease_id = new_lease_id()
        self._attempts = 0  # streams opened with this lease id
        self._handed_over = False  # the caller was told of the grant
        self._downgrade = _Downgrade.NOT_ASKED
        self._release_sent = False
        self._verdict: Done | None = None  # if set, the outcome however releasing goes
        self._stream = StreamState(0, [], open=False)
        self._actions: list[Action] = []

        self._address = 0
        self._reached = False  # some broker has taken the request up
        self._failures = 0  # in this round
        self._rounds = 0  # that failed in a row
        self._failing_since = 0.0
        self._retry_at = NEVER

    def start(self, now: float, address: int) -> list[Action]:
        if self._request.HasField("wait"):
            self._wait_end = now + rules.to_seconds(self._request.wait)
        self._address = address
        self._open(now)
        return self._actions

    def wake(self, now: float) -> list[Action]:
        """Does what has become due. Calling it early does no harm."""
        self._begin(now)
        if self._state == "done":
            return self._actions
        if now >= self._retry_at:
            self._open(now)
        elif now >= self._stream.silent_at:
            self._on_silence(now)
        if now >= self._heartbeat_at():
            self._heartbeat(now)
        return self._actions

    def release(self, now: float) -> list[Action]:
        """Gives up the lock, withdraws a waiter or acknowledges a loss. It may be repeated."""
        self._begin(now)
        if self._state not in ("releasing", "done"):
            self._release(now)
        return self._actions

    def downgrade(self, now: float) -> list[Action]:
        """Asks to make a hold shared, if its grant allows. One Downgraded follows in all."""
        self._begin(now)
        if self._state == "holding" and self.grant is not None and self.grant.can_downgrade:
            self._downgrade = max(self._downgrade, _Downgrade.ASKED)
            self._send_pending()
        return self._actions

    def receive(self, now: float, stream: int, message: pb.AcquireResponse) -> list[Action]:
        self._begin(now)
        if not self._is_open(stream):
            return self._actions
        match message.WhichOneof("event"):
            case "renewed":
                self._on_renewed(now, message.renewed)
            case "granted":
                self._on_granted(now, message.granted)
            case "released" if self._release_sent:
                self._finish(Outcome.RELEASED, pb.REASON_UNSPECIFIED)
            case "queued":
                self._on_queued(message.queued.position)
            case "downgraded":
                self._on_downgraded()
            case "lost":
                self._on_lost(now, message.lost.reason)
            case "move" if not self._release_sent:
                self._reached = True
                self._on_failure(now, pb.REASON_UNSPECIFIED)
        self._send_pending()
        return self._actions

    def ended(self, now: float, stream: int, reason: pb.Reason) -> list[Action]:
        """A stream has ended, or could not be opened."""
        self._begin(now)
        if not self._is_open(stream):
            return self._actions
        full = reason == pb.REASON_LIMIT_EXCEEDED and self._state == "holding"
        if reason in rules.RETRYABLE or full:
            self._on_failure(now, reason)
        elif self._handed_over and (not self._release_sent or reason in rules.LOSSES):
            self._lose_and_finish(reason)
        elif self._state == "releasing":
            self._finish(Outcome.UNAVAILABLE, reason)
        elif reason in (pb.REASON_LEASE_EXPIRED, pb.REASON_ZNODE_DELETED):
            self._ask_again(now, reason)
        elif reason == pb.REASON_REVOKED:
            self._finish(Outcome.LOST, reason)
        else:
            self._finish(Outcome.REFUSED, reason)
        return self._actions

    def wake_at(self) -> float:
        if self._state == "done":
            return NEVER
        return min(self._limit, self._retry_at, self._stream.silent_at, self._heartbeat_at())

    def held(self, now: float) -> bool:
        return self._state == "holding" and now < self.deadline

    def _begin(self, now: float) -> None:
        """Starts every input, so that nothing is believed after its time."""
        self._actions = []
        if now < self._limit:
            return
        if self._state == "confirming":
            self._verdict = Done(Outcome.UNAVAILABLE, pb.REASON_UNSPECIFIED)
            self._release(now)
        elif self._state == "holding":
            self._lose_and_finish(pb.REASON_LEASE_EXPIRED)
        elif self._state in ("lost", "releasing"):
            self._finish(Outcome.UNAVAILABLE, pb.REASON_UNSPECIFIED)

    # What a broker says.

    def _on_queued(self, position: int) -> None:
        if self._handed_over:
            return
        self._stream.heard()
        self._stream.served = self._reached = True
        if self._state == "waiting":
            self._actions.append(Queued(position))

    def _on_granted(self, now: float, grant: pb.Granted) -> None:
        if self.grant is None or grant.fencing_token != self.grant.fencing_token:
            if self._handed_over:
                # Another token is another hold, and someone else may have come between.
                self._lose_and_finish(pb.REASON_LEASE_EXPIRED)
                return
            self.grant, self.deadline = grant, 0.0
        self._stream.heard()
        self._stream.granted = self._stream.served = self._reached = True
        if self._state == "waiting":
            self._state, self._limit = "confirming", max(self._wait_end, now + self._ttl)
        self._on_promise(now, grant.promise)
        if self._state == "confirming":
            self._heartbeat(now)
        self._on_downgraded()  # A resume that follows a downgrade asks for a shared hold.

    def _on_renewed(self, now: float, promise: pb.Promise) -> None:
        if self._stream.granted:
            self._stream.heard()
            self._on_promise(now, promise)
        elif not self._handed_over:
            self._stream.heard()

    def _on_promise(self, now: float, promise: pb.Promise) -> None:
        sent_at = self._stream.answer(promise.heartbeat)
        if sent_at is None or not promise.HasField("valid_for") or self._state == "lost":
            return
        self._valid_for = min(rules.to_seconds(promise.valid_for), self._ttl)
        extended = sent_at + self._valid_for > self.deadline
        if extended:
            self.deadline = sent_at + self._valid_for
        left = self.deadline - now
        if self._state == "confirming" and left > 0 and left >= self._valid_for / 2:
            self._state, self._handed_over, self._limit = "holding", True, self.deadline
            self._actions.append(Granted())
        elif self._state == "holding" and extended:
            self._limit = self.deadline
            self._actions.append(Extended())

    def _on_downgraded(self) -> None:
        if self._state == "holding" and self._downgrade == _Downgrade.SENT:
            self._downgrade = _Downgrade.CONFIRMED
            self._actions.append(Downgraded())

    def _on_lost(self, now: float, reason: pb.Reason) -> None:
        self._stream.heard()
        if self._handed_over or self._state == "releasing":
            self._lose(reason)
            if reason not in rules.AWAITS_ACKNOWLEDGEMENT:
                self._finish(Outcome.LOST, reason)
        elif reason == pb.REASON_REVOKED:
            self._lose(reason)
            self._release(now)
        else:
            if self._stream.granted and reason in rules.AWAITS_ACKNOWLEDGEMENT:
                self._actions.append(_RELEASE)
            self._ask_again(now, reason)

    # Ending.

    def _release(self, now: float) -> None:
        self._state, self._limit = "releasing", now + rules.WITHDRAW_GRACE
        if self._handed_over:
            self._limit = max(self.deadline, now + rules.RELEASE_GRACE)
        self._send_pending()

    def _send_pending(self) -> None:
        """Sends what the caller has asked for, if the stream is fit for it."""
        stream = self._stream
        if not stream.open or self._release_sent:
            return
        if self._state == "releasing" and (stream.answered or self._attempts == 1):
            self._release_sent, stream.silent_at = True, NEVER
            self._actions.append(_RELEASE)
        elif self._state == "holding" and self._downgrade == _Downgrade.ASKED and stream.answered:
            self._downgrade = _Downgrade.SENT
            self._actions.append(_DOWNGRADE)

    def _lose(self, reason: pb.Reason) -> None:
        """Settles the outcome, and tells a caller that is using the lock."""
        self._verdict = self._verdict or Done(Outcome.LOST, reason)
        if self._state == "holding":
            self._state, self._stream.silent_at = "lost", NEVER
            self._actions.append(Lost(reason))

    def _lose_and_finish(self, reason: pb.Reason) -> None:
        self._lose(reason)
        self._finish(Outcome.LOST, reason)

    def _finish(self, outcome: Outcome, reason: pb.Reason) -> None:
        self._close()
        self._state = "done"
        self._actions.append(self._verdict or Done(outcome, reason))

    # Streams and heartbeats.

    def _is_open(self, stream: int) -> bool:
        return self._stream.open and stream == self._stream.number

    def _open(self, now: float) -> None:
        self._retry_at = NEVER
        self._stream = StreamState(self._stream.number + 1, [now])
        if self._handed_over:
            self._stream.silent_at = now + self._patience(now)
        self._actions.append(Open(self._stream.number, self._address, self._first_message(now)))
        self._attempts += 1

    def _first_message(self, now: float) -> pb.AcquireRequest:
        message = pb.AcquireRequest()
        message.CopyFrom(self._request)
        message.lease_id = self._lease_id
        if self._stream.number > 1 and self._wait_end != NEVER:
            rules.set_duration(message.wait, max(self._wait_end - now, 0))
        if self._attempts > 0:
            message.resume.attempt = self._attempts
        if self.grant is not None:
            message.resume.ticket = self.grant.ticket
            rules.set_duration(message.resume.remaining, max(self.deadline - now, 0.001))
        if self._downgrade >= _Downgrade.SENT:
            message.mode = pb.MODE_SHARED
        return message

    def _close(self, silent: bool = False) -> None:
        if self._stream.open:
            self._stream.open, self._stream.silent_at = False, NEVER
            self._actions.append(Close(silent))

    def _heartbeat(self, now: float) -> None:
        stream = self._stream
        self._actions.append(Send(pb.AcquireRequest(heartbeat=stream.oldest + len(stream.sent_at))))
        stream.sent_at.append(now)
        if stream.silent_at == NEVER:
            stream.silent_at = now + self._patience(now)

    def _heartbeat_at(self) -> float:
        if not self._stream.open or self._release_sent or self._state == "lost":
            return NEVER
        longest = rules.MAX_INTERVAL if self._stream.answered else rules.PROBE_AFTER
        return self._stream.sent_at[-1] + min(max(self._valid_for / 4, rules.MIN_INTERVAL), longest)

    def _patience(self, now: float) -> float:
        """How long a message sent now may go unanswered."""
        patience = min(self._ttl / 4, rules.MAX_PATIENCE)
        if self._handed_over:
            patience = min(patience, (self.deadline - now) / 2)
        connecting = not self._reached and not self._stream.answered
        return max(patience, rules.FIRST_PATIENCE if connecting else rules.MIN_PATIENCE)

    # The search for a broker.

    def _on_silence(self, now: float) -> None:
        stream = self._stream
        if now - stream.silent_at > rules.PAUSE_SIGN and not stream.excused:
            stream.excused, stream.silent_at = True, now + self._patience(now)
            return
        self._close(silent=True)
        self._on_failure(now, pb.REASON_UNSPECIFIED)

    def _on_failure(self, now: float, reason: pb.Reason) -> None:
        """Moves on from a stream that is of no more use."""
        if self._release_sent or self._state == "lost":
            self._finish(Outcome.UNAVAILABLE, reason)
            return
        self._close()
        if self._stream.served or (self._stream.answered and reason != pb.REASON_NO_ZOOKEEPER):
            self._reached, self._failures, self._rounds = True, 0, 0
        if self._failures == 0 and self._rounds == 0:
            self._failing_since = now
        self._address = (self._address + 1) % self.addresses
        self._failures += 1
        if self._failures < self.addresses:
            self._open(now)
            return

        give_up_at = min(self._wait_end, self._failing_since + self._ttl)
        if self._handed_over:
            give_up_at = self.deadline
        if not self._reached or now >= give_up_at:
            self._finish(Outcome.UNAVAILABLE, reason)
            return
        self._retry_at = min(now + rules.backoff(self._rounds, self._random()), give_up_at)
        self._failures = 0
        self._rounds += 1

    def _ask_again(self, now: float, reason: pb.Reason) -> None:
        """Starts over for a waiter whose request is gone."""
        if now >= self._wait_end:
            self._finish(Outcome.UNAVAILABLE, reason)
            return
        self._close()
        self._state, self._limit = "waiting", NEVER
        self._lease_id, self._attempts = self._new_lease_id(), 0
        self.grant, self.deadline, self._valid_for = None, 0.0, self._ttl
        self._reached, self._failures, self._rounds = True, 0, 0
        self._retry_at = now + rules.backoff(0, self._random())
