"""One gRPC call: messages with a length before each, and then a status."""

import base64
import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol
from urllib.parse import unquote

from google.protobuf import any_pb2

Headers = tuple[tuple[str, str], ...]

_PREFIX = 5
_VARINT, _DETAILS = 0, 3  # a wire type, and a field of google.rpc.Status
_MAX_MESSAGE = 64 << 20  # A page of a listing can pass gRPC's usual 4 MiB.


@dataclass(frozen=True, slots=True)
class Status:
    message: str
    trailers: Mapping[str, str] = field(default_factory=dict)

    @property
    def unimplemented(self) -> bool:
        return self.trailers.get("grpc-status") == "12"

    def details(self) -> Iterator[any_pb2.Any]:
        """Reads a google.rpc.Status, whose class would take another package."""
        encoded = self.trailers.get("grpc-status-details-bin", "")
        data = io.BytesIO(base64.b64decode(encoded + "=="))
        while key := _read_varint(data):
            number, wire_type = divmod(key, 8)
            size = _read_varint(data)
            value = data.read(0 if wire_type == _VARINT else min(size, len(encoded)))
            if number == _DETAILS:
                yield any_pb2.Any.FromString(value)

    @classmethod
    def of(cls, trailers: Mapping[str, str]) -> "Status":
        code = trailers.get("grpc-status")
        ending = "the stream ended" if code in (None, "0") else f"gRPC status {code}"
        return cls(unquote(trailers.get("grpc-message", "")) or ending, trailers)


def _read_varint(data: io.BytesIO) -> int:
    number = shift = 0
    while (byte := int.from_bytes(data.read(1), "big")) >= 0x80:
        number, shift = number | (byte & 0x7F) << shift, shift + 7
    return number | byte << shift


class Listener(Protocol):
    def on_open(self) -> None:
        """The connection is up, so whatever is sent from now on may reach the broker."""

    def on_message(self, data: bytes) -> None: ...
    def on_end(self, status: Status) -> None: ...


class Call:
    def __init__(self, path: str, headers: Headers, listener: Listener) -> None:
        self.path = path
        self.headers = headers
        self.listener = listener
        self.stream = 0  # its HTTP/2 number, once it is open
        self.may_have_arrived = False
        self.over = False
        self.unsent = bytearray()
        self.last_is_queued = False
        self._unread = bytearray()

    def queue(self, message: bytes, last: bool) -> None:
        self.unsent += len(message).to_bytes(_PREFIX, "big") + message
        self.last_is_queued = last

    def receive(self, data: bytes) -> None:
        unread = self._unread
        unread += data
        while len(unread) >= _PREFIX and not self.over:
            size = int.from_bytes(unread[:_PREFIX], "big")  # The flag for compression adds 2**32.
            if size > _MAX_MESSAGE:
                raise ValueError("it sent a message that is compressed or too large")
            if len(unread) < _PREFIX + size:
                return
            message = bytes(unread[_PREFIX : _PREFIX + size])
            del unread[: _PREFIX + size]
            self.listener.on_message(message)
