"""The part of a handle that never waits, shared by the blocking and asyncio styles."""

import base64
import contextlib
import re
from collections.abc import Iterator, Sequence

from lockbroker._protocol.rules import to_seconds
from lockbroker._round import Question
from lockbroker._runtime import clock
from lockbroker._session import Sessions
from lockbroker._wire import SERVICE
from lockbroker.errors import InvalidError, LostError, ReleasedError
from lockbroker.v1 import lock_pb2 as pb

# A broker has this long to answer, after any wait. A renewal allows it half of what remains.
PATIENCE, MIN_PATIENCE = 5.0, 1.0

_TEXT = re.compile(r"lb1(\.[\w-]+){2,}", re.ASCII)
_MAX_TEXT = 48 << 10  # above that of a lease with the longest names


def _names_in(text: str) -> list[str]:
    if len(text) <= _MAX_TEXT and _TEXT.fullmatch(text):
        with contextlib.suppress(ValueError):
            return [base64.urlsafe_b64decode(part + "==").decode() for part in text.split(".")[2:]]
    raise InvalidError("the text is not that of a handle, or has been cut short")


class BaseHandle:
    def __init__(self, sessions: Sessions, text: str, names: Sequence[str] = ()) -> None:
        if not isinstance(text, str):
            raise InvalidError(f"a handle's text must be a str, not {type(text).__name__}")
        self._sessions = sessions
        self._names = names or _names_in(text.strip())
        self._text = text.strip  # a function, so that no printing of the attributes shows it
        self._tokens: tuple[int, ...] = ()
        self._deadline = 0.0
        self._ended: LostError | None = None

    def __repr__(self) -> str:
        return f"<Handle {self.name!r} held={self.held}>"

    @property
    def text(self) -> str:
        """What `Client.handle` takes. Keep it secret: it is all that a release needs."""
        return self._text()

    @property
    def name(self) -> str:
        """The lock's name, or the first of several."""
        return self._names[0]

    @property
    def token(self) -> int:
        """The fencing token. A restored handle has it once it has been renewed."""
        if not self._tokens:
            raise InvalidError("a restored handle has no token until it has been renewed")
        return self._tokens[0]

    @property
    def tokens(self) -> tuple[int, ...]:
        """A token for each name. A restored handle learns only the first."""
        return self._tokens

    @property
    def remaining(self) -> float:
        """The seconds in which nobody else is granted the lock, unless it is released elsewhere."""
        return 0 if self._ended else max(self._deadline - clock.now(), 0)

    @property
    def held(self) -> bool:
        """Whether any time remains. A revocation shows only in `renew`."""
        return self.remaining > 0

    def _promise(self, tokens: Sequence[int], until: float) -> None:
        self._tokens = self._tokens or tuple(tokens)
        self._deadline = max(self._deadline, until)

    def _renewal(self) -> Question[None]:
        sent_at = 0.0

        def request() -> bytes:
            nonlocal sent_at
            sent_at = clock.now()
            return pb.RenewLeaseRequest(lease=self.text).SerializeToString()

        def read(data: bytes) -> None:
            renewed = pb.RenewLeaseResponse.FromString(data)
            self._promise([renewed.fencing_token], sent_at + to_seconds(renewed.valid_for))

        def patience() -> float:
            return min(max(self.remaining / 2, MIN_PATIENCE), PATIENCE) if self.held else PATIENCE

        path = SERVICE + "RenewLease"
        return Question(path, min(self._names), request, read, "lease call", patience)

    @contextlib.contextmanager
    def _renewing(self) -> Iterator[Question[None]]:
        """Gives the question to ask, and makes a loss final."""
        if self._ended:
            raise self._ended
        try:
            yield self._renewal()
        except LostError as loss:
            lost = LostError(f"lock {self.name!r} was lost: {loss}", loss.reason)
            self._ended = self._ended or lost
        if self._ended:
            raise self._ended

    def _give_up(self) -> Question[bool]:
        def read(data: bytes) -> bool:
            return pb.ReleaseLeaseResponse.FromString(data).was_held

        def request() -> bytes:
            return pb.ReleaseLeaseRequest(lease=self.text).SerializeToString()

        self._ended = self._ended or ReleasedError(f"lock {self.name!r} has been released")
        path = SERVICE + "ReleaseLease"
        return Question(path, min(self._names), request, read, "lease call", lambda: PATIENCE)
