"""One HTTP/2 connection, and the calls on it."""

import contextlib
from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from google.protobuf.message import DecodeError
from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.exceptions import H2Error, StreamClosedError
from h2.settings import SettingCodes

from lockbroker._grpc.call import Call, Status
from lockbroker._grpc.transport import Reader, Transport, describe
from lockbroker._runtime import clock
from lockbroker._runtime.reactor import Reactor

_CONNECT_TIMEOUT = 3.0
# Leases have heartbeats. Pings find the dead connection under a watch.
_PING_AFTER, _PING_TIMEOUT = 10.0, 5.0
_STREAM_WINDOW, _CONNECTION_WINDOW = 1 << 20, 16 << 20
_LAST_STREAM = 1 << 30
_FRAME_HEADER, _MAX_FRAME, _GOAWAY = 9, 1 << 14, 7
_GOING_AWAY = Status("it is closing the connection")


class _State(Enum):
    CONNECTING = auto()
    OPEN = auto()
    DRAINING = auto()  # The broker has said to start no more calls.
    FAILED = auto()


class Connection:
    """It closes when it has no calls and no users. Listeners are never called from its methods."""

    def __init__(
        self, reactor: Reactor, origin: tuple[str, str], dial: Callable[[Reader], Transport]
    ) -> None:
        """`origin` is a scheme and an authority."""
        self.users: set[object] = set()
        self._reactor = reactor
        self._state = _State.CONNECTING
        self._failure = Status("")
        self._pending: dict[Call, None] = {}
        self._calls: dict[int, Call] = {}
        self._sending: dict[Call, None] = {}
        self._unread = b""
        self._flush_is_due = False
        self._heard_at = clock.now()
        self._headers = ((":method", "POST"), (":scheme", origin[0]), (":authority", origin[1]))

        self._h2 = H2Connection(H2Configuration(client_side=True))
        self._h2.initiate_connection()
        self._h2.update_settings(
            {SettingCodes.ENABLE_PUSH: 0, SettingCodes.INITIAL_WINDOW_SIZE: _STREAM_WINDOW}
        )
        self._h2.increment_flow_control_window(_CONNECTION_WINDOW)
        self._timer = reactor.after(_CONNECT_TIMEOUT, lambda: self._expect_news(self._heard_at))
        self._transport: Transport | None = None
        try:
            self._transport = dial(self)
        except OSError as error:
            why = describe(error)
            reactor.defer(lambda: self.fail(why))
        self._flush_soon()

    @property
    def closed(self) -> bool:
        return self._transport is None or self._transport.closed

    @property
    def has_failed(self) -> bool:
        return self._state is _State.FAILED

    def takes_calls(self) -> bool:
        return self._state is _State.CONNECTING or (self._state is _State.OPEN and self._has_room())

    def start(self, call: Call) -> None:
        self._pending[call] = None
        self._flush_soon()

    def send(self, call: Call, message: bytes, last: bool = False) -> None:
        if not call.over:
            call.queue(message, last)
            self._sending[call] = None
            self._flush_soon()

    def cancel(self, call: Call) -> None:
        if not call.over:
            self._forget(call)

    def leave(self, user: object) -> None:
        self.users.discard(user)
        if not self.users:
            self._flush_soon()

    def fail(self, why: str) -> None:
        if self.has_failed:
            return
        self._stop(why)
        for call in [*self._calls.values(), *self._pending]:
            self._end(call, self._failure)
        self._flush_soon()

    def _stop(self, why: str) -> None:
        self._state, self._failure = _State.FAILED, Status(why)
        self._timer.cancel()
        if self._transport:
            self._transport.stop()

    # Reading.

    def on_bytes(self, data: bytes) -> None:
        try:
            for frame in self._frames(data):
                self._heard_at = clock.now()
                # h2 would take a GOAWAY for the end, though the calls under way go on.
                if frame[3] == _GOAWAY:
                    self._drain(int.from_bytes(frame[_FRAME_HEADER:][:4], "big"))
                    continue
                for event in self._h2.receive_data(frame):
                    self._on_event(event)
        except (H2Error, DecodeError, ValueError) as error:
            self.fail(f"it does not speak gRPC as this client does: {error}")
        self._flush_soon()

    def _frames(self, data: bytes) -> list[bytes]:
        data, frames, start = self._unread + data, [], 0
        while start + 3 <= len(data):
            size = int.from_bytes(data[start : start + 3], "big")
            if size > _MAX_FRAME:
                raise ValueError("it may want TLS, or be another kind of server")
            if (end := start + _FRAME_HEADER + size) > len(data):
                break
            frames.append(data[start:end])
            start = end
        self._unread = data[start:]
        return frames

    def _on_event(self, event: Any) -> None:
        call = self._calls.get(getattr(event, "stream_id", 0))
        match event:
            case events.DataReceived():
                self._h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
                if call:
                    call.receive(event.data)
            case events.ResponseReceived() | events.TrailersReceived() if call:
                fields = {k.decode("latin-1"): v.decode("latin-1") for k, v in event.headers}
                if event.stream_ended and "grpc-status" in fields:
                    self._end(call, Status.of(fields))
                elif fields.get(":status", "200") != "200":
                    self._end(call, Status(f"HTTP status {fields[':status']!r}"))
            case events.StreamEnded() | events.StreamReset() if call:
                self._end(call, Status("the stream ended with no status"))
            case events.RemoteSettingsChanged() if self._state is _State.CONNECTING:
                self._state = _State.OPEN
                self._timer.cancel()
                self._keep_alive()

    def _drain(self, last_stream: int) -> None:
        if not self.has_failed:
            self._state = _State.DRAINING
        for call in [call for stream, call in self._calls.items() if stream > last_stream]:
            call.may_have_arrived = False
            self._end(call, _GOING_AWAY)

    def _end(self, call: Call, status: Status) -> None:
        if not call.over:
            self._forget(call)
            call.listener.on_end(status)

    def _forget(self, call: Call) -> None:
        call.over = True
        self._pending.pop(call, None)
        self._sending.pop(call, None)
        if self._calls.pop(call.stream, None):
            with contextlib.suppress(H2Error):  # It may be closed already.
                self._h2.reset_stream(call.stream, ErrorCodes.CANCEL)
        self._flush_soon()

    # Writing.

    def _flush_soon(self) -> None:
        if not self._flush_is_due:
            self._flush_is_due = True
            self._reactor.defer(self._flush)

    def _flush(self) -> None:
        self._flush_is_due = False
        for call in list(self._pending):
            if self._state in (_State.DRAINING, _State.FAILED):
                self._end(call, self._failure if self.has_failed else _GOING_AWAY)
            elif self._state is _State.OPEN and self._has_room() and not call.over:
                self._open(call)
        for call in list(self._sending):
            if call.stream:
                with contextlib.suppress(StreamClosedError):
                    self._write(call)
        if self._transport and (data := self._h2.data_to_send()):
            self._transport.write(data)
        if not (self.users or self._calls or self._pending):
            self._stop("the connection was closed")
            if self._transport:
                self._transport.close()

    def _has_room(self) -> bool:
        limit: int = self._h2.remote_settings.max_concurrent_streams
        return len(self._calls) < limit and self._h2.highest_outbound_stream_id < _LAST_STREAM

    def _open(self, call: Call) -> None:
        del self._pending[call]
        call.stream = self._h2.get_next_available_stream_id()
        self._calls[call.stream], call.may_have_arrived = call, True
        grpc = ((":path", call.path), ("content-type", "application/grpc"), ("te", "trailers"))
        self._h2.send_headers(call.stream, (*self._headers, *grpc, *call.headers))
        call.listener.on_open()

    def _write(self, call: Call) -> None:
        """Sends as much as the broker's window allows."""
        unsent, stream, h2 = call.unsent, call.stream, self._h2
        while (size := min(len(unsent), h2.local_flow_control_window(stream), _MAX_FRAME)) > 0:
            h2.send_data(stream, bytes(unsent[:size]), call.last_is_queued and size == len(unsent))
            del unsent[:size]
        if not unsent:
            del self._sending[call]

    # Silence.

    def _keep_alive(self) -> None:
        heard_at, now = self._heard_at, clock.now()
        if now < heard_at + _PING_AFTER:
            self._timer = self._reactor.at(heard_at + _PING_AFTER, self._keep_alive)
        elif not self._calls:  # Proxies hang up on pings with no call.
            self._timer = self._reactor.after(_PING_AFTER, self._keep_alive)
        else:
            self._h2.ping(bytes(8))
            self._flush_soon()
            self._timer = self._reactor.after(_PING_TIMEOUT, lambda: self._expect_news(heard_at))

    def _expect_news(self, since: float) -> None:
        if self._state is _State.CONNECTING or self._heard_at == since:
            self.fail("no answer")
        else:
            self._keep_alive()
