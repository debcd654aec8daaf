"""Logs what goes wrong, in a few lines however many leases it happens to."""

from functools import partial

from lockbroker._runtime import hosts
from lockbroker._runtime.log import logger
from lockbroker._runtime.reactor import Reactor

_QUIET_FOR = 10.0


class Reporter:
    def __init__(self, reactor: Reactor) -> None:
        self.muted = False
        self._reactor = reactor
        self._host = hosts.current()
        self._held_back: dict[str, tuple[int, tuple[object, ...]]] = {}

    def warn(self, text: str, *arguments: object) -> None:
        """Logs the first of each text at once. The rest are counted, and the latest is shown."""
        if self.muted:
            return
        if text in self._held_back:
            self._held_back[text] = (self._held_back[text][0] + 1, arguments)
        else:
            self._log(text, text, arguments)

    def _log(self, topic: str, text: str, arguments: tuple[object, ...]) -> None:
        self._held_back[topic] = (0, ())
        self._reactor.after(_QUIET_FOR, partial(self._sum_up, topic))
        self._host.run(partial(logger.warning, text, *arguments))

    def _sum_up(self, topic: str) -> None:
        count, arguments = self._held_back.pop(topic)
        if count:
            more = f" (and {count - 1} more like it)" if count > 1 else ""
            self._log(topic, topic + more, arguments)
