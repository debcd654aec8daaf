"""A call that takes no lock, and its rounds of the brokers."""

from typing import Generic

from lockbroker import _trace
from lockbroker._protocol import rules
from lockbroker._round import TIME_LIMIT, Question, Round, T, retry_delay
from lockbroker._runtime import clock
from lockbroker._runtime.observable import Observable
from lockbroker._runtime.reactor import Timer
from lockbroker._session import Session, Sessions, closed_error, fork_error, jitter
from lockbroker.errors import LockBrokerError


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
        self._under_way: Round[T] | Timer | None = None
        self._rounds = 0
        self._give_up_at = clock.now() + TIME_LIMIT  # on overloaded brokers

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
            self._under_way = Round(
                self._session.brokers, self._question, self._trace, self._on_answer, self._on_error
            )

    def _on_answer(self, answer: T) -> None:
        self._unread[:] = [answer]
        if self._question.form == "stream":  # From now on it reconnects for ever.
            self._rounds, self._give_up_at = 0, rules.NEVER
            self.notify()
        else:
            self.stop()

    def _on_error(self, error: LockBrokerError, may_pass: bool) -> None:
        delay, left = retry_delay(error), self._give_up_at - clock.now()
        if may_pass and (0 < delay <= left or left == rules.NEVER):
            pause = rules.pause(self._rounds, delay, jitter())
            self._rounds += 1
            self._under_way = self.reactor.after(min(pause, left), self._start_round)
        else:
            self.stop(error)


def ask(sessions: Sessions, question: Question[T]) -> T:
    """Blocks this thread or greenlet."""
    query = Query(sessions.session(), question)
    try:
        query.reactor.post(query.start)
        query.block_until(query.has_news)
    except BaseException:
        query.reactor.post(query.stop)
        raise
    return query.take()
