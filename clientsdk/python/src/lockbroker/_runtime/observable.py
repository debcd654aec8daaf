"""State that changes on the reactor, and that callers wait on."""

from collections.abc import Callable

from lockbroker._runtime import clock, hosts
from lockbroker._runtime.native import Job
from lockbroker._runtime.reactor import Reactor

_LONGEST_SLEEP = 3600.0  # An infinite timeout would overflow.


class Observable:
    notice_delay = 0.0

    def __init__(self, reactor: Reactor) -> None:
        self.reactor = reactor
        self.observers: list[Job] = []  # They run on the reactor.

    def notify(self) -> None:
        if self.notice_delay:
            self.reactor.after(self.notice_delay, self._tell_observers)
        else:
            self.reactor.defer(self._tell_observers)

    def _tell_observers(self) -> None:
        for observer in self.observers.copy():
            observer()

    def block_until(self, condition: Callable[[], object], timeout: float | None = None) -> None:
        """Blocks this thread or greenlet. A signal's exception interrupts it."""
        if not self.reactor.can_be_awaited():
            return
        bell = hosts.current().bell(self.reactor.relay)
        end = None if timeout is None else clock.now() + timeout
        self.observers.append(bell.ring)
        try:
            while not condition():
                if end is None:
                    bell.sleep(None)
                elif (left := end - clock.now()) > 0:
                    bell.sleep(min(left, _LONGEST_SLEEP))
                else:
                    return
        finally:
            self.observers.remove(bell.ring)
