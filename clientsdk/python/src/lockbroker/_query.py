"""A call that takes no lock, and its search for a broker that answers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from lockbroker import _trace
from lockbroker._endpoint import Attempt
from lockbroker._grpc.call import Status
from lockbroker._protocol import rules
from lockbroker._runtime import clock
from lockbroker._runtime.observable import Observable
from lockbroker._runtime.reactor import Timer
from lockbroker._session import Session, closed_error, fork_error, jitter
from lockbroker._wire import Failure, Failures
from lockbroker.errors import LockBrokerError
from lockbroker.v1 import lock_pb2 as pb

T = TypeVar("T")

# How long one broker has to answer, and how long overloaded ones are waited for.
_TIME_LIMIT = 10.0


@dataclass(frozen=True)
class Question(Generic[T]):
    path: str
    name: str  # It chooses the broker.
    request: bytes
    read: Callable[[bytes], T | Failure]
    # A stream has any number of answers, and reconnects for ever once it has had one.
    form: Literal["repeatable", "at most once", "stream"] = "repeatable"


class Query(Observable, Generic[T]):
    """Callers make it and read it. The methods from `start` on run on the reactor."""

    def __init__(self, session: Session, question: Question[T]) -> None:
        super().__init__(session.reactor)
        self.stopped = False
        self._session = session
        self._question = question
        self._trace = _trace.current()
        self._unread: list[T] = []  # the latest answer, if it has not been taken
        self._error: LockBrokerError | None = None
        self._under_way: Attempt | Timer | None = None
        self._failures = Failures()  # of this round
        self._rounds = 0
        self._give_up_at = clock.now() + _TIME_LIMIT

    def has_news(self) -> bool:
        return bool(self._unread or self.stopped)

    def take(self) -> T:
        if not self._unread:
            raise self._error or closed_error()
        return self._unread.pop()

    def was_cancelled(self) -> bool:
        return self.stopped and not self._error

    def start(self) -> None:
        if self._session.closed:
            self.on_close()
        elif not self.stopped:
            self._session.admit(self)
            self._session.brokers.when_known(self._start_round)

    def stop(self, error: LockBrokerError | None = None) -> None:
        if self.stopped:
            return
        if self._under_way:
            self._under_way.cancel()
        self._error, self._under_way = error, None
        self.stopped = True
        self._session.dismiss(self)
        self.notify()

    def on_close(self) -> None:
        self.stop(closed_error())

    def on_exit(self) -> None:
        pass

    def on_inherited(self) -> None:
        self._error, self.stopped = fork_error(), True
        self.notify()

    def is_settled(self) -> bool:
        return True

    def _start_round(self) -> None:
        if not self.stopped:
            self._failures.clear()
            self._try_next()

    def _try_next(self) -> None:
        question = self._question
        endpoint = self._session.brokers.best(question.name, self._failures)
        if endpoint in self._failures:
            self._end_round()
            return
        attempt = Attempt(endpoint, question.path, self._trace, self._on_answer, self._on_end)
        self._under_way = self._attempt = attempt
        attempt.start(question.request, _TIME_LIMIT)

    def _on_answer(self, data: bytes) -> None:
        answer = self._question.read(data)
        if isinstance(answer, Failure):
            self._attempt.cancel()
            self._on_failure(answer)
            return
        self._session.brokers.served_by(self._attempt.endpoint)
        self._unread[:] = [answer]
        if self._question.form == "stream":
            self._failures.clear()
            self._rounds, self._give_up_at = 0, rules.NEVER
            self.notify()
        else:
            self.stop()

    def _on_end(self, status: Status) -> None:
        self._on_failure(Failure.of_call(status))

    def _on_failure(self, failure: Failure) -> None:
        attempt = self._attempt
        self._session.brokers.failed(attempt.endpoint, failure)
        self._failures[attempt.endpoint] = failure
        if failure.retry_after:
            self._try_next()
        elif failure.reason not in rules.RETRYABLE:
            self.stop(failure.error())
        elif self._question.form == "at most once" and attempt.call.may_have_arrived:
            self.stop(self._failures.unavailable())
        else:
            self._try_next()

    def _end_round(self) -> None:
        delay = max(failure.retry_after for failure in self._failures.values())
        left, random = self._give_up_at - clock.now(), jitter()
        if not delay and left != rules.NEVER:
            self.stop(self._failures.unavailable())
        elif delay > left:
            self.stop(self._failures.refused(pb.REASON_LIMIT_EXCEEDED))
        else:
            pause = max(rules.backoff(self._rounds, random), rules.jittered(delay, random))
            self._rounds += 1
            self._under_way = self.reactor.after(min(pause, left), self._start_round)
