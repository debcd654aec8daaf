"""Carries many leases on one Multiplex call, which costs a fraction of a call for each."""

import asyncio
import contextlib
from typing import Protocol

import grpc

from lockbroker._endpoint import Connection, Endpoint
from lockbroker._wire import from_failure, from_status, reason_of
from lockbroker.errors import LockBrokerError, UnavailableError
from lockbroker.v1 import lock_pb2 as pb

# New leases use a call for only this long, so that they get the latest token, and a load
# balancer's latest choice. The call ends with the last of them.
_LIFE = 1.0
# A batch is sent once it has this much. With the largest request on top it stays under 48 KiB.
_BATCH_BYTES = 12 << 10
# More than a heartbeat or a release takes.
_SMALL_MESSAGE = 24
_REFUSAL_TIMEOUT = 2.0


class Receiver(Protocol):
    def on_message(self, channel: "Channel", message: pb.AcquireResponse) -> None: ...
    def on_end(self, channel: "Channel", error: LockBrokerError) -> None: ...


class Channel:
    """Stands for one Acquire stream. Sending never blocks."""

    def __init__(self, endpoint: Endpoint, stream: int, receiver: Receiver) -> None:
        self.endpoint = endpoint
        self.stream = stream  # the state machine's number for it
        self.receiver = receiver
        self.started = False  # its first message has left
        self.ended = False
        connection = endpoint.connection(retry=stream > 1)
        if not isinstance(connection.shared, Multiplexer):
            connection.shared = Multiplexer(connection)
        self.multiplexer = connection.shared
        self.number = self.multiplexer.add(self)

    def send(self, message: pb.AcquireRequest | None) -> None:
        if not self.ended:
            self.multiplexer.enqueue(self, message)

    def end(self) -> None:
        """Ends the channel. Its call, and so its connection, stay open until `close`."""
        self.send(None)
        self.ended = True

    def close(self) -> None:
        self.end()
        self.multiplexer.remove(self)


class Multiplexer:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        connection.calls += 1
        self._metadata = connection.endpoint.security.metadata()
        self._call = connection.stub.Multiplex(metadata=self._metadata)
        self._channels: dict[int, Channel] = {}
        self._last = 0
        self._unsent: list[tuple[Channel, pb.AcquireRequest | None]] = []
        self._writer: asyncio.Task[None] | None = None
        self.over = False
        self._timer = asyncio.get_running_loop().call_later(_LIFE, self.retire)
        connection.endpoint.tasks.spawn(self._read())

    def add(self, channel: Channel) -> int:
        self._last += 1
        self._channels[self._last] = channel
        return self._last

    def remove(self, channel: Channel) -> None:
        self._channels.pop(channel.number, None)
        self._close_if_unused()

    def enqueue(self, channel: Channel, message: pb.AcquireRequest | None) -> None:
        self._unsent.append((channel, message))
        if not self._writer:  # It starts once all that is ready to run has added its messages.
            self._writer = self.connection.endpoint.tasks.spawn(self._write())

    def retire(self) -> None:
        """Turns new leases away."""
        self._timer.cancel()
        if self.connection.shared is self:
            self.connection.shared = None
        self._close_if_unused()

    def _close_if_unused(self) -> None:
        if not self._channels and self.connection.shared is not self and not self.over:
            self.over = True
            self._call.cancel()
            if self._writer:
                self._writer.cancel()
            self.connection.done()

    async def _write(self) -> None:
        try:
            await self._call.wait_for_connection()
            while self._unsent:
                for batch in self._take_batches():
                    await self._call.write(batch)
        except (grpc.aio.AioRpcError, asyncio.InvalidStateError):
            return  # The reader reports the status.
        self._writer = None

    def _take_batches(self) -> list[pb.MultiplexRequest]:
        batches: list[pb.MultiplexRequest] = []
        size = _BATCH_BYTES
        for channel, message in self._unsent:
            if channel.ended and not channel.started:
                continue  # It was given up while the call was connecting.
            if size >= _BATCH_BYTES:
                batches.append(pb.MultiplexRequest())
                size = 0
            request = batches[-1].requests.add(channel=channel.number, message=message)
            size += _SMALL_MESSAGE if channel.started else _SMALL_MESSAGE + request.ByteSize()
            channel.started = True
        self._unsent.clear()
        return batches

    async def _read(self) -> None:
        error = None
        # Cancelled as unused, or by asyncio.run as it ends, when a release may yet need a call.
        with contextlib.suppress(asyncio.CancelledError):
            error = await self._deliver_all()
        error = error or UnavailableError("the stream ended")
        open_channels = [channel for channel in self._channels.values() if not channel.ended]
        for channel in open_channels:
            channel.ended = True
        self._channels.clear()
        self.retire()
        for channel in open_channels:
            channel.receiver.on_end(channel, type(error)(str(error), error.reason))

    async def _deliver_all(self) -> LockBrokerError | None:
        answered = False
        try:
            while (batch := await self._call.read()) is not grpc.aio.EOF:
                answered = True
                for response in batch.responses:
                    self._deliver(response)
        except grpc.aio.AioRpcError as status:
            # When a write meets a refused call, grpcio puts INTERNAL in place of the real status.
            if status.code() is grpc.StatusCode.INTERNAL and not answered:
                return await self._refusal() or from_status(status)
            return from_status(status)
        return None

    async def _refusal(self) -> LockBrokerError | None:
        """Asks, by a call that can do nothing, whether the broker turns this client away."""
        try:
            await self.connection.stub.Inspect(
                pb.InspectRequest(), metadata=self._metadata, timeout=_REFUSAL_TIMEOUT
            )
        except grpc.aio.AioRpcError as status:
            error = from_status(status)
            if reason_of(error) in (pb.REASON_UNAUTHENTICATED, pb.REASON_LIMIT_EXCEEDED):
                return error
        return None

    def _deliver(self, response: pb.ChannelResponse) -> None:
        channel = self._channels.get(response.channel)
        if channel is None or channel.ended:
            return
        if response.HasField("failure"):
            channel.ended = True
            channel.receiver.on_end(channel, from_failure(response.failure))
        elif response.HasField("message"):
            message = response.message
            channel.ended = message.HasField("released")
            channel.receiver.on_message(channel, message)
