"""Carries many leases on one Multiplex call, which costs a fraction of a call for each."""

from functools import partial
from typing import Protocol

from lockbroker._grpc.call import Call, Headers, Status
from lockbroker._grpc.connection import Connection
from lockbroker._runtime.reactor import Reactor
from lockbroker._wire import SERVICE, Failure
from lockbroker.v1 import lock_pb2 as pb

# New leases use a call for only this long, so that they get the latest token, and a load
# balancer's latest choice. The call ends with the last of them.
_LIFE = 1.0
# A batch is sent once it has this much. With the largest request on top it stays under 48 KiB.
_BATCH_BYTES = 12 << 10
# More than a heartbeat or a release takes.
_SMALL_MESSAGE = 32


class Receiver(Protocol):
    def on_message(self, message: pb.AcquireResponse) -> None: ...
    def on_end(self, failure: Failure) -> None: ...


class Multiplexer:
    """Each channel, known by its number, stands for one Acquire stream."""

    def __init__(self, reactor: Reactor, connection: Connection, headers: Headers) -> None:
        self.connection = connection
        self.takes_leases = True
        self._reactor = reactor
        self._call = Call(SERVICE + "Multiplex", headers, self)
        self._receivers: dict[int, Receiver] = {}
        self._last = 0
        # A channel's first message has its trace context, and later ones have None.
        self._unsent: list[tuple[int, pb.AcquireRequest | None, Headers | None]] = []
        self._timer = reactor.after(_LIFE, self.retire)
        connection.start(self._call)

    def open(self, receiver: Receiver, message: pb.AcquireRequest, trace: Headers) -> int:
        self._last += 1
        self._receivers[self._last] = receiver
        self.send(self._last, message, trace)
        return self._last

    def send(
        self, channel: int, message: pb.AcquireRequest | None, trace: Headers | None = None
    ) -> None:
        if not self._unsent and self._call.stream:
            self._reactor.defer(self._flush)
        self._unsent.append((channel, message, trace))

    def close(self, channel: int) -> None:
        if self._receivers.pop(channel, None) and self._call.stream:
            self.send(channel, None)
        self._close_if_unused()

    def retire(self) -> None:
        """Turns new leases away."""
        self.takes_leases = False
        self._timer.cancel()
        self._close_if_unused()

    def on_open(self) -> None:
        # What was given up while the call was connecting must not start now.
        self._unsent = [entry for entry in self._unsent if entry[0] in self._receivers]
        self._flush()

    def on_message(self, data: bytes) -> None:
        receivers = self._receivers
        for response in pb.MultiplexResponse.FromString(data).responses:
            channel = response.channel
            if not (receiver := receivers.get(channel)):
                continue
            if response.HasField("message"):
                message = response.message
                if message.HasField("released"):
                    del receivers[channel]
                receiver.on_message(message)
            elif response.HasField("failure"):
                del receivers[channel]
                receiver.on_end(Failure.of_channel(response.failure))

    def on_end(self, status: Status) -> None:
        receivers, self._receivers = self._receivers, {}
        self.retire()
        failure = Failure.of_call(status)
        for receiver in receivers.values():
            receiver.on_end(failure)

    def _close_if_unused(self) -> None:
        if not self.takes_leases and not self._receivers:
            self._reactor.defer(partial(self.connection.cancel, self._call))

    def _flush(self) -> None:
        unsent, self._unsent = self._unsent, []
        batch, size = pb.MultiplexRequest(), 0
        for channel, message, trace in unsent:
            request = batch.requests.add(channel=channel, message=message)
            size += _SMALL_MESSAGE
            if trace is not None:
                for field, value in trace:
                    setattr(request, field, value)
                size += request.ByteSize()
            if size >= _BATCH_BYTES:
                self.connection.send(self._call, batch.SerializeToString())
                batch, size = pb.MultiplexRequest(), 0
        if size:
            self.connection.send(self._call, batch.SerializeToString())
