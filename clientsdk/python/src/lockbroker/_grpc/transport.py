"""A socket that never blocks, with or without TLS."""

import _socket
import contextlib
import os
from typing import TYPE_CHECKING, Protocol

from lockbroker._address import Address
from lockbroker._runtime.reactor import Reactor

if TYPE_CHECKING:
    from lockbroker._grpc.tls import Tls

_READ_SIZE = 128 << 10


class Reader(Protocol):
    def on_bytes(self, data: bytes) -> None: ...
    def fail(self, why: str) -> None: ...


class Transport:
    def __init__(self, reactor: Reactor, target: Address, tls: "Tls | None", reader: Reader):
        self._reactor = reactor
        self._tls = tls
        self._reader = reader
        self._connected = False
        self._unsent = bytearray()
        self.wants_to_read = self.wants_to_write = True

        family = _socket.AF_INET6 if ":" in target.host else _socket.AF_INET
        self.socket = _socket.socket(_socket.AF_UNIX if target.path else family)
        reactor.pollables.add(self)
        try:
            self.socket.setblocking(False)
            if not target.path:
                self.socket.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
            with contextlib.suppress(BlockingIOError):
                self.socket.connect(target.path or _socket_address(target))
        except OSError:
            self.close()
            raise

    @property
    def closed(self) -> bool:
        return self not in self._reactor.pollables

    def write(self, data: bytes) -> None:
        if not self.wants_to_read:
            return
        try:
            self._unsent += self._tls.encrypt(data) if self._tls else data
            if self._connected and self._unsent:
                del self._unsent[: self.socket.send(self._unsent, _NO_SIGPIPE)]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()  # Reading finds the end, after whatever the broker last said.
        self.wants_to_write = not self._connected or bool(self._unsent)

    def stop(self) -> None:
        """Ends all traffic, and leaves the socket open."""
        self.wants_to_read = False

    def close(self) -> None:
        self.stop()
        self._reactor.pollables.discard(self)
        self.socket.close()

    def on_ready(self) -> None:
        try:
            if not self._connected:
                if code := self.socket.getsockopt(_socket.SOL_SOCKET, _socket.SO_ERROR):
                    raise OSError(code, os.strerror(code))
                self._connected = True
            if self.wants_to_write:
                self.write(b"")
            data = self.socket.recv(_READ_SIZE)
            if not data:
                raise ConnectionError("it closed the connection")
            if self._tls:
                data = self._tls.decrypt(data)
                self.write(b"")  # what the handshake has to say
        except BlockingIOError:
            return
        except OSError as error:
            self.close()
            self._reader.fail(describe(error))
            return
        self._reader.on_bytes(data)


# The application may have restored SIGPIPE's default, which is to kill it.
_NO_SIGPIPE = getattr(_socket, "MSG_NOSIGNAL", 0)


def _socket_address(target: Address) -> tuple[str, int] | tuple[str, int, int, int]:
    host, _, zone = target.host.partition("%")
    if not zone:
        return host, target.port
    return host, target.port, 0, int(zone) if zone.isdecimal() else _socket.if_nametoindex(zone)


def describe(error: OSError) -> str:
    return error.strerror or str(error)
