"""Broker addresses: host:port or unix:///path."""

import ipaddress
import json
import os
import re
from dataclasses import dataclass

from lockbroker.errors import InvalidError

DEFAULT = "127.0.0.1:5625"
_MAX_SOCKET_PATH = 107
_HINT = "write host:port or unix:///path"


@dataclass(frozen=True, slots=True)
class Address:
    """A host and port, or else a socket's path."""

    host: str = ""
    port: int = 0
    path: str = ""

    def __str__(self) -> str:
        if self.path:
            return f"unix://{self.path}"
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def ip(self) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
        try:
            ip = ipaddress.ip_address(self.host)
        except ValueError:
            return None
        return getattr(ip, "ipv4_mapped", None) or ip

    @property
    def is_local(self) -> bool:
        """Whether traffic stays on this machine. It looks no name up."""
        return bool(self.path or self.host == "localhost" or (self.ip and self.ip.is_loopback))


def parse_list(text: str) -> list[Address]:
    """Reads comma-separated addresses, and skips empty entries and repeats."""
    addresses = []
    for entry in filter(None, map(str.strip, text.split(","))):
        try:
            addresses.append(_parse(entry))
        except ValueError as error:
            raise InvalidError(f"address {_quoted(entry)}: {error}") from None
    if not addresses:
        raise InvalidError(f"no address given: {_HINT}")
    return list(dict.fromkeys(addresses))


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _parse(text: str) -> Address:
    scheme, colon, rest = text.partition(":")
    if colon and scheme.lower() == "unix" and not rest.isdecimal():
        return _parse_unix(rest.removeprefix("//"))
    if rest.startswith("//"):
        raise ValueError(f"the scheme {_quoted(scheme)} is not supported; {_HINT}")
    if text.startswith("/"):
        raise ValueError("a socket is written as unix:///path")
    return _parse_tcp(text)


def _parse_unix(path: str) -> Address:
    if not path.startswith("/"):
        raise ValueError("the socket's path must be absolute, as in unix:///run/lockbroker.sock")
    if path.endswith("/"):
        raise ValueError("the socket's path names a directory")
    if re.search(r"[\x00-\x1f\x7f-\x9f]", path):
        raise ValueError("the socket's path has a control character")
    if (size := len(os.fsencode(path))) > _MAX_SOCKET_PATH:
        raise ValueError(f"the socket's path has {size} bytes, and the limit is {_MAX_SOCKET_PATH}")
    return Address(path=path)


def _parse_tcp(text: str) -> Address:
    host, colon, port = text.rpartition(":")
    if not colon or not port or port.endswith("]"):
        raise ValueError("the port is missing; write host:port")
    if host.startswith("[") and host.endswith("]"):
        host = host[1:-1]
    elif ":" in host:
        raise ValueError("it has too many colons; an IPv6 host needs brackets, as in [::1]:5625")
    if not host:
        raise ValueError("the host is missing; write host:port")
    if not re.fullmatch(r"[0-9]+", port) or not 1 <= int(port) <= 65535:
        raise ValueError("the port must be a number from 1 to 65535")
    if Address(host).ip:
        return Address(host, int(port))
    if not re.fullmatch(r"[A-Za-z0-9._-]+", host):
        raise ValueError(f"{_quoted(host)} is neither a host name nor an IP address")
    return Address(host.lower(), int(port))
