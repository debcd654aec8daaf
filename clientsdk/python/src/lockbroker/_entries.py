"""The open blocks of one lock object, which several threads or tasks may share."""

from typing import Generic, TypeVar

T = TypeVar("T")


class Entries(Generic[T]):
    """It has no mutex, which a fork could leave locked. Each caller changes only its own stack."""

    def __init__(self) -> None:
        self._stacks: dict[object, list[T]] = {}

    def push(self, who: object, entry: T) -> None:
        self._stacks.setdefault(who, []).append(entry)

    def innermost(self, who: object) -> T:
        if stack := self._stacks.get(who):
            return stack[-1]
        raise RuntimeError("this thread or task has not entered the lock")

    def pop(self, who: object) -> T:
        if who not in self._stacks:
            # Frameworks may leave a block elsewhere. With one open, there is no doubt which.
            owners = [owner for owner, stack in self._stacks.copy().items() for _ in stack]
            who = owners[0] if len(owners) == 1 else who
        entry = self.innermost(who)
        self._stacks[who].pop()
        if not self._stacks[who]:
            del self._stacks[who]
        return entry
