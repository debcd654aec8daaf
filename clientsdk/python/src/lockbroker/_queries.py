"""The calls that take no lock. They run on the session's event loop."""

import asyncio
import random
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import grpc

from lockbroker._endpoint import Connection
from lockbroker._observable import Observable
from lockbroker._protocol.rules import backoff
from lockbroker._request import MAX_NAME, check_name, check_number, check_text
from lockbroker._session import ANSWER_TIMEOUT, Session, closed_error
from lockbroker._wire import to_contender, to_state
from lockbroker.errors import UnavailableError
from lockbroker.state import Contender, LockState
from lockbroker.v1 import lock_pb2 as pb

T = TypeVar("T")

_HEALTH_CHECK = "/grpc.health.v1.Health/Check"
_SERVING = b"\x08\x01"  # HealthCheckResponse{status: SERVING}


def _invoke(connection: Connection, method: str, request: object) -> Any:
    metadata = connection.endpoint.security.metadata()
    return getattr(connection.stub, method)(request, metadata=metadata)


async def _call(session: Session, method: str, request: object, repeatable: bool = True) -> Any:
    return await session.call(lambda connection: _invoke(connection, method, request), repeatable)


async def inspect(session: Session, name: str) -> LockState:
    response = await _call(session, "Inspect", pb.InspectRequest(name=check_name(name)))
    return to_state(response.lock)


async def page(session: Session, prefix: str, token: str) -> tuple[list[LockState], str]:
    request = pb.ListRequest(prefix=check_text("prefix", prefix, MAX_NAME), page_token=token)
    response = await _call(session, "List", request)
    return [to_state(lock) for lock in response.locks], response.next_page_token


async def check(session: Session, name: str, token: int) -> bool:
    request = pb.CheckRequest(name=check_name(name), fencing_token=check_number("token", token, 63))
    return bool((await _call(session, "Check", request)).current)


async def revoke(session: Session, name: str, token: int | None) -> list[int]:
    request = pb.RevokeRequest(name=check_name(name))
    if token is not None:
        request.fencing_token = check_number("token", token, 63)
    # Without a token, a repeat could hit the next holder.
    response = await _call(session, "Revoke", request, repeatable=token is not None)
    return list(response.fencing_tokens)


async def health(session: Session) -> None:
    async def attempt(connection: Connection) -> None:
        method: Any = connection.channel.unary_unary(_HEALTH_CHECK)
        if await method(b"") != _SERVING:
            raise UnavailableError("it cannot grant: it has no ZooKeeper, or is stopping")

    await session.call(attempt)


class Subscription(Observable, Generic[T]):
    """Keeps the latest value of a stream, and reconnects once some broker has answered."""

    def __init__(
        self, session: Session, method: str, request: object, convert: Callable[[Any], T]
    ) -> None:
        super().__init__()
        self.unread: list[T] = []  # at most one
        self.stopped = False
        self.error: BaseException | None = None
        self._session = session
        self._method = method
        self._request = request
        self._convert = convert
        self._task: asyncio.Task[None] | None = None
        self._failed_rounds: int | None = None  # None until a broker has answered

    def start(self) -> None:
        if not self.stopped:
            self._task = self._session.calls.spawn(self._run())
            self._task.add_done_callback(self._on_end)

    def stop(self) -> None:
        self.stopped = True
        if self._task:
            self._task.cancel()
        self.notify()

    def has_news(self) -> bool:
        return bool(self.unread or self.stopped or self.error)

    def take(self) -> T:
        if not self.unread and self.error:
            raise self.error
        return self.unread.pop()

    def _on_end(self, task: "asyncio.Task[None]") -> None:
        self.error = closed_error() if task.cancelled() else task.exception()
        self.notify()

    async def _run(self) -> None:
        while True:
            try:
                await self._session.each_broker(self._read, timeout=None)
            except UnavailableError:
                if self._failed_rounds is None:
                    raise
                await asyncio.sleep(backoff(self._failed_rounds, random.random()))
                self._failed_rounds += 1

    async def _read(self, connection: Connection) -> None:
        call = _invoke(connection, self._method, self._request)
        try:
            response = await asyncio.wait_for(call.read(), ANSWER_TIMEOUT)
            while response is not grpc.aio.EOF:
                self.unread[:], self._failed_rounds = [self._convert(response)], 0
                self.notify()
                response = await call.read()
        finally:
            call.cancel()
        raise UnavailableError("the stream ended")


def watch(session: Session, name: str) -> Subscription[LockState]:
    request = pb.WatchRequest(name=check_name(name))
    return Subscription(session, "Watch", request, lambda response: to_state(response.lock))


def follow_leader(session: Session, name: str) -> Subscription[Contender | None]:
    def leader(response: pb.FollowLeaderResponse) -> Contender | None:
        return to_contender(response.leader) if response.HasField("leader") else None

    request = pb.FollowLeaderRequest(name=check_name(name))
    return Subscription(session, "FollowLeader", request, leader)
