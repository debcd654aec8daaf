"""One Acquire call."""

import asyncio
from collections import deque
from collections.abc import Callable

import grpc

from lockbroker._endpoint import Endpoint, spawn
from lockbroker._protocol.actions import Open
from lockbroker._wire import to_error
from lockbroker.errors import LockBrokerError, UnavailableError
from lockbroker.v1 import lock_pb2 as pb


class Stream:
    def __init__(
        self,
        endpoint: Endpoint,
        action: Open,
        on_message: Callable[["Stream", pb.AcquireResponse], None],
        on_end: Callable[["Stream", LockBrokerError], None],
    ) -> None:
        self.number = action.stream
        self.endpoint = endpoint
        self.connection = endpoint.use(retry=action.stream > 1)
        self.error: LockBrokerError | None = None  # why it is of no more use, if the broker said
        self.closed = False
        action.message.free_on_close = bool(endpoint.address.path)
        self._call = self.connection.stub.Acquire(metadata=endpoint.security.metadata())
        self._unsent = deque([action.message])
        spawn(self._read(on_message, on_end))

    def send(self, message: pb.AcquireRequest) -> None:
        self._unsent.append(message)
        if len(self._unsent) == 1:
            spawn(self._write())

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._call.cancel()
            self.connection.done()

    async def _write(self) -> None:
        try:
            while self._unsent:
                await self._call.write(self._unsent[0])
                self._unsent.popleft()
        except (grpc.aio.AioRpcError, asyncio.InvalidStateError):
            pass  # The reader reports the status.

    async def _read(
        self,
        on_message: Callable[["Stream", pb.AcquireResponse], None],
        on_end: Callable[["Stream", LockBrokerError], None],
    ) -> None:
        error: LockBrokerError | None = None
        try:
            await self._write()
            while not self.closed and (message := await self._call.read()) is not grpc.aio.EOF:
                on_message(self, message)
        except grpc.aio.AioRpcError as status:
            error = to_error(status)
        except asyncio.CancelledError:
            pass  # By close, or by asyncio.run as it ends, when a release may still need a stream.
        if not self.closed:
            self.close()
            on_end(self, error or UnavailableError("the stream ended"))
