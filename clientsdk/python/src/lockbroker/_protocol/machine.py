"""One request and then its lease."""

from enum import IntEnum
from typing import Literal, NamedTuple, Protocol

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
    Overdue,
    Queued,
    Send,
)
from lockbroker._protocol.rules import NEVER
from lockbroker._protocol.search import Search
from lockbroker._protocol.stream import StreamState
from lockbroker.v1 import lock_pb2 as pb

# Confirming is granted, but with too little of the promise left to tell the caller. Leaving is
# waiting for a stream that is fit for the release, and releasing is having sent it.
State = Literal["waiting", "confirming", "holding", "lost", "leaving", "releasing", "done"]
_SEEKING = ("waiting", "confirming")
_GIVEN_UP = ("leaving", "releasing", "done")

_RELEASE = Send(pb.AcquireRequest(release=True))
_DOWNGRADE = Send(pb.AcquireRequest(downgrade=True))
_NO_STREAM = StreamState(0, [], open=False)


class Client(Protocol):
    def count_brokers(self) -> int: ...
    def has_reached_a_broker(self) -> bool: ...
    def new_lease_id(self) -> bytes: ...
    def random(self) -> float: ...


class Grant(NamedTuple):
    """A copy, as part of a message would keep its whole batch alive."""

    token: int
    tokens: tuple[int, ...]
    ticket: bytes
    can_downgrade: bool
    durable: bool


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

    def __init__(self, request: pb.AcquireRequest, scope: pb.Scope | None, client: Client) -> None:
        self.grant: Grant | None = None  # fixed from the Granted action on
        self.deadline = 0.0

        self._request = request
        self._scope = scope
        self._client = client
        self._ttl = self._valid_for = rules.to_seconds(request.ttl)
        self._wait_end = self._gives_up_at = NEVER
        self._state: State = "waiting"
        self._limit = NEVER  # when the state has lasted too long
        self._keep_until = NEVER  # The deadline never passes this.
        self._granted_at = self._released_at = 0.0
        self._long_deadline = 0.0  # the deadline before it was shortened
        self._shortened_at = self._overdue_at = NEVER
        self._renewed_from = 0.0  # when the latest heartbeat that was answered was sent
        self._handed_over = False  # the caller was told of the grant
        self._downgrade = _Downgrade.NOT_ASKED
        self._verdict: Done | None = None  # if set, the outcome however releasing goes
        self._stream = _NO_STREAM
        self._search = Search()
        self._actions: list[Action] = []
        self._bookmark: bytes
        self._start_afresh()

    def start(self, now: float) -> list[Action]:
        self._wait_end = rules.end_of(self._request, "wait", now)
        if self._scope:
            self._gives_up_at = rules.end_of(self._scope, "gives_up_in", now)
        self._open(now)
        return self._actions

    def wake(self, now: float) -> list[Action]:
        """Does what has become due. Calling it early does no harm."""
        self._begin(now)
        if self._state == "done":
            return self._actions
        if now >= self._overdue_at:
            self._overdue_at = NEVER
            self._actions.append(Overdue())
        if now >= self._search.retry_at:
            self._open(now)
        elif now >= self._stream.silent_at:
            self._on_silence(now)
        if now >= self._heartbeat_at():
            self._heartbeat(now)
        return self._actions

    def release(self, now: float) -> list[Action]:
        """Gives up the lock, withdraws a waiter or acknowledges a loss. It may be repeated."""
        self._begin(now)
        if self._state not in _GIVEN_UP:
            self._release(now)
        return self._actions

    def exit(self, now: float) -> list[Action]:
        """The process is about to end. A waiter withdraws, and a holder takes short promises."""
        self._begin(now)
        if self._state in _SEEKING:
            self._release(now)
        elif self._state == "holding" and self._ttl > rules.EXIT_TTL:
            self._ttl, self._shortened_at = rules.EXIT_TTL, now
            self._long_deadline = self.deadline
            self._limit = self.deadline = min(self.deadline, now + rules.EXIT_TTL)
            self._actions.append(Extended())
            if self._stream.granted and self._stream.open:
                self._heartbeat(now)
        return self._actions

    def abandon(self, now: float) -> list[Action]:
        """As `exit`, but no later than the present promise. First tell a holder to stop."""
        if self._state == "holding" and self._keep_until == NEVER:
            self._keep_until = self.deadline
        return self.exit(now)

    def downgrade(self, now: float) -> list[Action]:
        """Asks to make a hold shared, if its grant allows. One Downgraded follows in all."""
        self._begin(now)
        if self._state == "holding" and self.grant is not None and self.grant.can_downgrade:
            self._downgrade = max(self._downgrade, _Downgrade.ASKED)
            self._send_pending(now)
        return self._actions

    def receive(self, now: float, stream: int, message: pb.AcquireResponse) -> list[Action]:
        self._begin(now)
        if not self._is_open(stream):
            return self._actions
        match message.WhichOneof("event"):
            case "granted":
                self._on_granted(now, message.granted)
            case "released" if self._state == "releasing":
                self._finish(Outcome.RELEASED, pb.REASON_UNSPECIFIED)
            case "renewed":
                self._on_renewed(now, message.renewed)
            case "queued":
                self._on_queued(now, message.queued)
            case "downgraded":
                self._on_downgraded()
            case "lost":
                self._on_lost(now, message.lost.reason)
            case "move" if self._state != "releasing":
                self._search.reached = True
                self._on_failure(now, pb.REASON_UNSPECIFIED)
        self._send_pending(now)
        return self._actions

    def ended(self, now: float, stream: int, reason: pb.Reason, delay: float) -> list[Action]:
        """A stream has ended, or could not be opened. `delay` is its retry delay, or 0."""
        self._begin(now)
        if not self._is_open(stream):
            return self._actions
        releasing = self._state == "releasing"
        revoked = self._is_durable() and reason in rules.AWAITS_ACKNOWLEDGEMENT
        if (self._state == "lost" and self._is_durable()) or (self._state == "holding" and revoked):
            self._lose(reason)
            self._close()
        elif releasing and revoked and self._stream.answered:  # The release may have come too late.
            self._lose(reason)
            self._close()
            self._open(now)
        elif reason == pb.REASON_LIMIT_EXCEEDED and delay > 0:
            self._on_overload(now, delay)
        elif self._is_worth_retrying(reason):
            self._on_failure(now, reason)
        elif self._handed_over and (not releasing or reason in rules.LOSSES):
            self._lose_and_finish(reason)
        elif self._state in _GIVEN_UP:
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
        retry_at, silent_at = self._search.retry_at, self._stream.silent_at
        return min(self._limit, self._overdue_at, retry_at, silent_at, self._heartbeat_at())

    def held(self, now: float) -> bool:
        return self._state == "holding" and now < self.deadline

    def is_shortening(self) -> bool:
        """Whether a broker has yet to confirm the short ttl after `exit`."""
        return self._state == "holding" and self._renewed_from < self._shortened_at < NEVER

    @property
    def max_hold(self) -> float:
        """It is 0 if there is none."""
        request = self._request
        return rules.to_seconds(request.max_hold) if request.HasField("max_hold") else 0

    def is_at_maximum(self) -> bool:
        """Whether the deadline is about where the maximum hold ends, so no renewal can add much."""
        if not (self._handed_over and (max_hold := self.max_hold)):
            return False
        slack = min(self._ttl / 4, rules.MAXIMUM_SLACK)
        return self.deadline >= self._granted_at + max_hold - slack

    def were_holds_ignored(self) -> bool:
        """Whether the grant is from a broker that is too old for a minimum or maximum hold."""
        asked = self._request.HasField("min_hold") or self._request.HasField("max_hold")
        return asked and self.grant is not None and not self.grant.durable

    def _is_durable(self) -> bool:
        return self.grant is not None and self.grant.durable

    def _begin(self, now: float) -> None:
        """Starts every input, so that nothing is believed after its time."""
        self._actions = []
        if now < self._limit:
            return
        if self._state == "confirming":
            self._verdict = Done(Outcome.UNAVAILABLE, pb.REASON_UNSPECIFIED)
            self._release(now)
        elif self._state == "holding" and self._is_durable() and now < self._long_deadline:
            # The long promise may still stand, and then only a release passes the lock on.
            self._lose(pb.REASON_LEASE_EXPIRED)
            self._close()
            self._limit, self._search.retry_at = self._long_deadline, NEVER
        elif self._state == "holding":
            self._lose_and_finish(pb.REASON_LEASE_EXPIRED)
        elif self._state in ("lost", "leaving", "releasing"):
            self._finish(Outcome.UNAVAILABLE, pb.REASON_UNSPECIFIED)

    # What a broker says.

    def _on_queued(self, now: float, queued: pb.Queued) -> None:
        if self._handed_over:
            return
        self._on_served(now, queued.bookmark)
        if self._state == "waiting":
            self._actions.append(Queued(queued.position))

    def _on_granted(self, now: float, grant: pb.Granted) -> None:
        token = grant.fencing_token
        if self.grant is None or token != self.grant.token:
            if self._handed_over:
                # Another token is another hold, and someone else may have come between.
                self._lose_and_finish(pb.REASON_LEASE_EXPIRED)
                return
            tokens = tuple(grant.fencing_tokens[:]) or (token,)
            self.grant = Grant(token, tokens, grant.ticket, grant.can_downgrade, grant.durable)
            self._granted_at, self.deadline = now, 0.0
        self._on_served(now, grant.bookmark)
        self._stream.granted = True
        if self._state in _SEEKING and self.were_holds_ignored():
            self._verdict = Done(Outcome.REFUSED, pb.REASON_INVALID_REQUEST)
            self._release(now)
            return
        if self._state == "waiting":
            self._state, self._limit = "confirming", max(self._wait_end, now + self._ttl)
        self._on_promise(now, grant.promise)
        if self._state == "confirming" or (self._state == "holding" and self._shortened_at <= now):
            self._heartbeat(now)
        self._on_downgraded()  # A resume that follows a downgrade asks for a shared hold.

    def _on_served(self, now: float, bookmark: bytes) -> None:
        self._heard(now)
        self._bookmark = bookmark or self._bookmark
        self._stream.served = self._search.reached = True

    def _on_renewed(self, now: float, promise: pb.Promise) -> None:
        if self._stream.granted:
            self._heard(now)
            self._on_promise(now, promise)
        elif not self._handed_over:
            self._heard(now)
        elif promise.progressing and self._state != "releasing":
            self._stream.end_silence()

    def _on_promise(self, now: float, promise: pb.Promise) -> None:
        sent_at = self._stream.answer(promise.heartbeat)
        if sent_at is None or not promise.HasField("valid_for") or self._state == "lost":
            return
        if promise.heartbeat:
            self._renewed_from = sent_at
        self._valid_for = min(rules.to_seconds(promise.valid_for), self._ttl)
        until = min(sent_at + self._valid_for, self._keep_until)
        extended = until > self.deadline
        if extended:
            self.deadline = until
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
        self._heard(now)
        if self._handed_over or self._state in _GIVEN_UP:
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
        self._state = "leaving"
        if self._handed_over:
            self._limit = max(self._limit, now + rules.RELEASE_GRACE)
            self._overdue_at = now + rules.OVERDUE_AFTER
        else:
            self._limit = now + rules.WITHDRAW_GRACE
        if not (self._stream.open and self._stream.granted) and self._is_durable():
            self._state, self._released_at = "releasing", now  # No resume can bring its znode back.
            self._close()
            self._open(now)
        elif self._stream.open or self._handed_over:
            self._send_pending(now)
        elif self._attempts == 0:
            self._finish(Outcome.RELEASED, pb.REASON_UNSPECIFIED)
        elif not self._can_be_found():
            self._finish(Outcome.UNAVAILABLE, pb.REASON_UNSPECIFIED)
        else:
            self._open(now)

    def _can_be_found(self) -> bool:
        """Whether another stream can find what the request has left on a broker."""
        return self.grant is not None or self._request.policy != pb.POLICY_UNFAIR

    def _send_pending(self, now: float) -> None:
        """Sends what the caller has asked for, if the stream is fit for it."""
        stream = self._stream
        if not stream.open:
            return
        if self._state == "leaving" and (stream.answered or self._attempts == 1):
            self._state, self._released_at = "releasing", now
            self._actions.append(_RELEASE)
            self._expect_answer(now)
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
        self._search.retry_at = NEVER
        self._stream = StreamState(self._stream.number + 1, [now])
        if self._handed_over or self._state == "releasing":
            self._expect_answer(now)
        message = self._first_message(now)
        self._actions.append(Open(self._stream.number, self._search.failures, message))
        self._attempts += 1

    def _first_message(self, now: float) -> pb.AcquireRequest:
        message = pb.AcquireRequest()
        message.CopyFrom(self._request)
        message.lease_id = self._lease_id
        if self._stream.number > 1 and self._wait_end != NEVER:
            rules.set_duration(message.wait, max(self._wait_end - now, 0))
        if self._scope and self._state == "waiting":
            message.scope.CopyFrom(self._scope)
            if self._gives_up_at != NEVER:
                rules.set_duration(message.scope.gives_up_in, max(self._gives_up_at - now, 0))
        if self._attempts == 0:
            return message
        resume = message.resume
        resume.attempt, resume.bookmark = self._attempts, self._bookmark
        message.release = self._state == "releasing"
        if self.grant is not None:
            resume.ticket = self.grant.ticket
            if message.release:
                rules.set_duration(resume.held_for, max(self._released_at - self._granted_at, 0))
            else:
                rules.set_duration(resume.remaining, max(self.deadline - now, 0.001))
        if self._downgrade >= _Downgrade.SENT:
            message.mode = pb.MODE_SHARED
        return message

    def _close(self, silent: bool = False) -> None:
        if self._stream.open:
            self._stream.open, self._stream.silent_at = False, NEVER
            self._actions.append(Close(silent))

    def _heard(self, now: float) -> None:
        """An answer that is not to the release only starts the wait for that again."""
        self._stream.answered = True
        self._stream.end_silence()
        if self._state == "releasing":
            self._expect_answer(now)

    def _expect_answer(self, now: float) -> None:
        self._stream.silent_at = min(self._stream.silent_at, now + self._patience(now))

    def _heartbeat(self, now: float) -> None:
        stream = self._stream
        message = pb.AcquireRequest(heartbeat=stream.oldest + len(stream.sent_at))
        if self._shortened_at <= now:
            rules.set_duration(message.shorten_ttl, self._ttl)
        self._actions.append(Send(message))
        stream.sent_at.append(now)
        if stream.silent_at == NEVER:
            self._expect_answer(now)

    def _heartbeat_at(self) -> float:
        stream = self._stream
        if not stream.open or self._state in ("releasing", "lost"):
            return NEVER
        if self.deadline >= self._keep_until:
            return NEVER
        longest = rules.MAX_INTERVAL if stream.answered else rules.PROBE_AFTER
        # More heartbeats of a durable lease would only be more writes, and make no promise longer.
        span = self._ttl if self._is_durable() else min(self._ttl, self._valid_for)
        return stream.sent_at[-1] + min(max(span / 4, rules.MIN_INTERVAL), longest)

    def _patience(self, now: float) -> float:
        """How long a message sent now may go unanswered."""
        patience = min(self._ttl / 4, rules.MAX_PATIENCE)
        if self._handed_over and not self.is_at_maximum():
            patience = min(patience, (self._give_up_at() - now) / 2)
        connecting = not self._search.reached and not self._stream.answered
        return max(patience, rules.FIRST_PATIENCE if connecting else rules.MIN_PATIENCE)

    # The search for a broker.

    def _is_worth_retrying(self, reason: pb.Reason) -> bool:
        if self._state == "releasing":
            return reason in rules.RETRYABLE_RELEASE
        if reason == pb.REASON_INVALID_REQUEST:
            return self._is_durable()  # An older broker cannot read the ticket.
        return reason in (rules.RETRYABLE_HOLD if self._handed_over else rules.RETRYABLE)

    def _on_silence(self, now: float) -> None:
        stream = self._stream
        if now - stream.silent_at > rules.PAUSE_SIGN and not stream.excused:
            stream.excused, stream.silent_at = True, now + self._patience(now)
            return
        self._close(silent=True)
        self._on_failure(now, pb.REASON_UNSPECIFIED)

    def _on_overload(self, now: float, delay: float) -> None:
        search = self._search
        search.reached, search.not_before = True, max(search.not_before, now + delay)
        if self._attempts == 1 and not self._stream.served:  # It had no effect.
            if self._state == "releasing":
                self._finish(Outcome.RELEASED, pb.REASON_UNSPECIFIED)
                return
            self._start_afresh()
        self._on_failure(now, pb.REASON_LIMIT_EXCEEDED)

    def _on_failure(self, now: float, reason: pb.Reason) -> None:
        """Moves on from a stream that is of no more use."""
        if self._state == "lost" and self._is_durable():  # A release can still pass the lock on.
            self._close()
            return
        if self._state == "lost" or (self._state in _GIVEN_UP and not self._can_be_found()):
            self._finish(Outcome.UNAVAILABLE, reason)
            return
        self._close()
        search = self._search
        turned_away = reason in (pb.REASON_NO_ZOOKEEPER, pb.REASON_LIMIT_EXCEEDED)
        if self._stream.served or (self._stream.answered and not turned_away):
            search.start_over()
        search.count_failure(now)
        if search.failures < self._client.count_brokers():
            self._open(now)
            return

        give_up_at = self._give_up_at()
        if self._state in _SEEKING and search.not_before > max(now, give_up_at):
            self._finish(Outcome.REFUSED, pb.REASON_LIMIT_EXCEEDED)
        elif now >= give_up_at:
            self._finish(Outcome.UNAVAILABLE, reason)
        else:
            search.end_round(retry_at=min(now + self._pause(now), give_up_at))

    def _give_up_at(self) -> float:
        """The time after which no new round starts."""
        if self._handed_over:
            return self._limit if self._state == "releasing" else self.deadline
        reached = self._search.reached or self._client.has_reached_a_broker()
        if self._state in _GIVEN_UP or not (reached or self._request.HasField("wait")):
            return -NEVER
        return self._wait_end

    def _pause(self, now: float) -> float:
        """The time between this round and the next."""
        search, random = self._search, self._client.random()
        backoff = rules.backoff(search.rounds, random)
        delay = rules.jittered(max(search.not_before - now, 0), random)
        left = self._give_up_at() - now if self._handed_over else NEVER
        long_outage = now - search.failing_since >= min(self._ttl, rules.LONG_OUTAGE)
        if long_outage and left >= rules.LONG_OUTAGE:
            backoff *= rules.LONG_OUTAGE_FACTOR
        return max(backoff, min(delay, left / 2))

    def _ask_again(self, now: float, reason: pb.Reason) -> None:
        """Starts over for a waiter whose request is gone."""
        if now >= self._wait_end:
            self._finish(Outcome.UNAVAILABLE, reason)
            return
        self._close()
        self._state, self._limit = "waiting", NEVER
        self._start_afresh()
        self.grant, self.deadline, self._valid_for = None, 0.0, self._ttl
        self._search.start_over()
        self._search.retry_at = now + rules.backoff(0, self._client.random())

    def _start_afresh(self) -> None:
        self._lease_id = self._client.new_lease_id()
        self._attempts = 0  # streams opened with this lease id
        self._bookmark = b""
