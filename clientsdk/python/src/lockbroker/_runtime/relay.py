"""Wakes threads one after another: each, as it wakes, wakes the next.

Only one can run at a time anyway, and a crowd that is woken at once fights over the interpreter
lock. The reactor comes last in the line, so that each of its turns has many requests to send.
"""

from collections import deque

from lockbroker._runtime import native

_FEW = 4
# A thread that computes makes every pass slow. After this, the reactor starts another baton.
_LAP_TIMEOUT = 0.02


class Relay:
    def __init__(self) -> None:
        self.line: deque[Sleeper] = deque()

    def run_a_lap(self) -> None:
        """For the reactor, between turns."""
        if len(self.line) <= _FEW:
            self.wake_all()
            return
        reactor = Sleeper(self)
        self.line.append(reactor)
        self.pass_on()
        reactor.await_baton(_LAP_TIMEOUT)

    def wake_all(self) -> None:
        while self.line:
            self.pass_on()

    def pass_on(self) -> None:
        try:
            while self.line and not self.line.popleft().wake():
                pass
        except IndexError:  # Another thread has emptied it.
            pass


class Sleeper:
    __slots__ = ("_asleep", "_batons", "_relay")

    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        self._asleep = False
        self._batons: native.queue.SimpleQueue[None] = native.queue.SimpleQueue()

    def ring(self) -> None:
        self._relay.line.append(self)

    def wake(self) -> bool:
        """Returns whether it will pass the baton on."""
        self._batons.put(None)
        return self._asleep

    def sleep(self, timeout: float | None) -> None:
        self.await_baton(timeout)
        self._relay.pass_on()

    def await_baton(self, timeout: float | None) -> None:
        try:
            self._asleep = True
            self._batons.get(True, timeout)
        except native.queue.Empty:
            pass
        finally:
            self._asleep = False
