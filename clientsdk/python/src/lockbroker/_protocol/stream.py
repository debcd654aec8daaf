"""What the machine knows of its latest stream."""

from dataclasses import dataclass

from lockbroker._protocol.rules import NEVER


@dataclass(slots=True)
class StreamState:
    number: int
    sent_at: list[float]
    oldest: int = 0  # the heartbeat that sent_at starts with; 0 is the first message
    open: bool = True
    answered: bool = False  # the broker has taken the request up
    served: bool = False  # it has said queued or granted
    granted: bool = False
    silent_at: float = NEVER  # when to stop waiting for an answer
    excused: bool = False  # this silence has been put down to a pause once

    def end_silence(self) -> None:
        self.silent_at, self.excused = NEVER, False

    def answer(self, heartbeat: int) -> float | None:
        """Returns when a heartbeat was sent, and forgets those before it."""
        index = heartbeat - self.oldest
        if not 0 <= index < len(self.sent_at):
            return None
        del self.sent_at[:index]
        self.oldest = heartbeat
        return self.sent_at[0]
