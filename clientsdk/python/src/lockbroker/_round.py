"""A call that is not a lease's stream, made to each broker in turn until one answers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from lockbroker._brokers import Brokers
from lockbroker._endpoint import Attempt
from lockbroker._grpc.call import Headers, Status
from lockbroker._protocol import rules
from lockbroker._wire import Failure, Failures
from lockbroker.errors import InvalidError, LockBrokerError

T = TypeVar("T")

TIME_LIMIT = 10.0
_TOO_OLD = Failure("it is too old for leases that outlive their process; upgrade it")


@dataclass(frozen=True, repr=False)
class Question(Generic[T]):
    path: str
    name: str  # It chooses the broker.
    request: Callable[[], bytes]  # It is called for each broker, just before sending.
    read: Callable[[bytes], T | Failure]
    # A stream has any number of answers. A lease call is repeatable, and unknown to older brokers.
    form: Literal["repeatable", "at most once", "stream", "lease call"] = "repeatable"
    patience: Callable[[], float] = lambda: TIME_LIMIT  # how long the next broker has to answer


class Round(Generic[T]):
    """It lives on the reactor, and starts at once."""

    def __init__(
        self,
        brokers: Brokers,
        question: Question[T],
        trace: Headers,
        on_answer: Callable[[T], object],
        on_error: Callable[[LockBrokerError, bool], object],
    ) -> None:
        """`on_error` is also told whether another round may do better."""
        self.in_doubt = False  # a broker that gave no verdict may have acted on the call
        self._brokers = brokers
        self._question = question
        self._trace = trace
        self._on_answer = on_answer
        self._on_error = on_error
        self._failures = Failures()
        self._try_next()

    def cancel(self) -> None:
        if not self._attempt.call.over:
            self.in_doubt |= self._attempt.call.may_have_arrived
            self._attempt.cancel()

    def _try_next(self) -> None:
        question = self._question
        endpoint = self._brokers.best(question.name, self._failures)
        if endpoint not in self._failures:
            self._attempt = Attempt(endpoint, question.path, self._trace, self._read, self._on_end)
            self._attempt.start(question.request(), question.patience())
        elif all(failure is _TOO_OLD for failure in self._failures.values()):
            self._on_error(InvalidError(str(self._failures)), False)
        else:
            self._on_error(self._failures.overloaded() or self._failures.unavailable(), True)

    def _read(self, data: bytes) -> None:
        answer = self._question.read(data)
        if isinstance(answer, Failure) or self._question.form != "stream":
            self._attempt.cancel()
        if isinstance(answer, Failure):
            self._on_failure(answer)
        else:
            self._brokers.served_by(self._attempt.endpoint)
            self._failures.clear()
            self._on_answer(answer)

    def _on_end(self, status: Status) -> None:
        if status.unimplemented and self._question.form == "lease call":
            self._failures[self._attempt.endpoint] = _TOO_OLD  # It is none the worse for the rest.
            self._try_next()
        else:
            self._on_failure(Failure.of_call(status))

    def _on_failure(self, failure: Failure) -> None:
        attempt = self._attempt
        self._brokers.failed(attempt.endpoint, failure)
        self._failures[attempt.endpoint] = failure
        retryable = failure.reason in rules.RETRYABLE
        self.in_doubt |= retryable and attempt.call.may_have_arrived
        if not retryable and not failure.retry_after:
            self._on_error(failure.error(), False)
        elif self.in_doubt and self._question.form == "at most once":
            self._on_error(self._failures.unavailable(), False)
        else:
            self._try_next()


def retry_delay(error: LockBrokerError) -> float:
    return getattr(error, "retry_after", None) or 0.0
