"""What the machine knows of its search for a broker."""

from dataclasses import dataclass

from lockbroker._protocol.rules import NEVER


@dataclass(slots=True)
class Search:
    reached: bool = False  # some broker has taken the request up
    failures: int = 0  # in this round
    rounds: int = 0  # that failed in a row
    failing_since: float = 0.0
    not_before: float = 0.0  # when the retry delays that brokers have given are over
    retry_at: float = NEVER

    def start_over(self) -> None:
        self.reached, self.failures, self.rounds = True, 0, 0

    def count_failure(self, now: float) -> None:
        if self.failures == 0 and self.rounds == 0:
            self.failing_since = now
        self.failures += 1

    def end_round(self, retry_at: float) -> None:
        self.retry_at, self.failures = retry_at, 0
        self.rounds += 1
