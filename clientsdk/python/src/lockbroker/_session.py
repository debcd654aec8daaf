"""What a blocking client and an asyncio one have in common: brokers, and the work under way."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Protocol, TypeVar

import grpc

from lockbroker import _process
from lockbroker._brokers import Brokers
from lockbroker._endpoint import Connection
from lockbroker._protocol.rules import RETRYABLE
from lockbroker._tasks import Tasks
from lockbroker._wire import Failures, from_status, reason_of
from lockbroker.errors import ClosedError, LockBrokerError, UnavailableError

T = TypeVar("T")

# How long one broker has to answer a call, or to send the first state of a watch.
ANSWER_TIMEOUT = 10.0


class Abandonable(Protocol):
    async def abandon(self) -> None: ...


class Session:
    """All but `bind` must be called on the session's event loop."""

    def __init__(self, brokers: Brokers) -> None:
        self.brokers = brokers
        self.loop: asyncio.AbstractEventLoop | None = None
        self.closed = False
        self.leases: set[Abandonable] = set()
        self.calls = Tasks()  # Closing cancels them.
        self._closing: asyncio.Task[None] | None = None

    def bind(self, loop: asyncio.AbstractEventLoop) -> None:
        _process.start_grpc()
        self.refuse_if_closed()
        if self.loop is None:
            self.loop = loop
            _process.sessions.add(self)
        elif self.loop is not loop:
            raise RuntimeError(
                "a lockbroker.aio.Client belongs to the event loop that first used it"
            )

    def refuse_if_closed(self) -> None:
        if self.closed:
            raise closed_error()

    async def call(
        self, attempt: Callable[[Connection], Awaitable[T]], repeatable: bool = True
    ) -> T:
        task = self.calls.spawn(self.each_broker(attempt, repeatable))
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            task.cancel()
            raise
        if task.cancelled():
            raise closed_error()
        return task.result()

    async def each_broker(
        self,
        attempt: Callable[[Connection], Awaitable[T]],
        repeatable: bool = True,
        timeout: float | None = ANSWER_TIMEOUT,
    ) -> T:
        """Tries each broker once, until one answers."""
        self.refuse_if_closed()
        if not self.brokers.endpoints:
            await asyncio.shield(self.brokers.refresh())
        failures = Failures()
        endpoints, first = self.brokers.endpoints, self.brokers.first()
        for endpoint in endpoints[first:] + endpoints[:first]:
            connection, sent = endpoint.connection(), False
            connection.calls += 1
            try:
                if not repeatable and not await asyncio.wait_for(connection.connect(), timeout):
                    raise UnavailableError("cannot connect")
                sent = True
                result = await asyncio.wait_for(attempt(connection), timeout)
            except asyncio.TimeoutError:
                connection.distrust()
                error: LockBrokerError = UnavailableError("no answer")
            except grpc.aio.AioRpcError as status:
                error = from_status(status)
            except UnavailableError as unavailable:
                error = unavailable
            else:
                self.brokers.preferred = endpoint
                return result
            finally:
                connection.done()
            if reason_of(error) not in RETRYABLE:
                raise error
            failures.by_broker[str(endpoint)] = error
            self.brokers.refresh()
            if sent and not repeatable:
                break
        raise failures.unavailable()

    async def close(self) -> None:
        self.closed = True
        self._closing = self._closing or asyncio.create_task(self._close())
        await asyncio.shield(self._closing)

    async def _close(self) -> None:
        self.calls.cancel()
        await asyncio.gather(self.calls.join(), *(lease.abandon() for lease in self.leases))
        await self.brokers.close()
        _process.sessions.discard(self)


def closed_error() -> ClosedError:
    return ClosedError("the lockbroker client is closed")
