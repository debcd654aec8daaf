"""TLS and bearer tokens."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lockbroker._address import Address
from lockbroker._grpc.call import Headers
from lockbroker._runtime import clock
from lockbroker.errors import InvalidError

if TYPE_CHECKING:
    from ssl import SSLContext

    from lockbroker._grpc.tls import Tls

File = str | os.PathLike[str] | None

_TOKEN_MAX_AGE = 1.0
_BOOLEANS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False, "": False}


def environment(name: str) -> str:
    return os.environ.get(f"LOCKBROKER_{name}", "").strip()


class Security:
    """Reads every file once, so that a mistake shows at the start, and again for rotation."""

    def __init__(
        self,
        addresses: Sequence[Address],
        tls: bool,
        ca_file: File,
        cert_file: File,
        key_file: File,
        token_file: File,
    ) -> None:
        self._ca = _path(ca_file, "CA_FILE")
        self._cert = _path(cert_file, "CERT_FILE")
        self._key = _path(key_file, "KEY_FILE")
        self._token = _path(token_file, "TOKEN_FILE")
        wanted = _BOOLEANS.get(environment("TLS").lower())
        if wanted is None:
            raise InvalidError(f"LOCKBROKER_TLS must be true or false, not {environment('TLS')!r}")
        tls = tls or wanted or any((self._ca, self._cert, self._key))
        for address in addresses:
            if self._token and not tls and not address.is_local:
                raise InvalidError(f"a token is not sent in plain text to {address}: turn TLS on")

        self._context: SSLContext | None = None
        if tls:
            self._read_certificates()
        self._headers = _read_token(self._token) if self._token else ()
        self._token_read_at = clock.now()

    def tls(self, address: Address) -> "Tls | None":
        """For a new connection. A broker speaks TLS over TCP only."""
        if self._context is None or address.path:
            return None
        from lockbroker._grpc.tls import Tls

        # A file that is being replaced may be empty or gone: what was read last stands.
        if self._versions != self._stat_certificates():
            with contextlib.suppress(InvalidError):
                self._read_certificates()
        return Tls(self._context, address.host)

    def headers(self) -> Headers:
        if self._token and clock.now() - self._token_read_at >= _TOKEN_MAX_AGE:
            self._token_read_at = clock.now()
            with contextlib.suppress(InvalidError):
                self._headers = _read_token(self._token)
        return self._headers

    def _read_certificates(self) -> None:
        from lockbroker._grpc.tls import new_context

        versions = self._stat_certificates()
        self._context, self._versions = new_context(self._ca, self._cert, self._key), versions

    def _stat_certificates(self) -> object:
        with contextlib.suppress(OSError):
            found = [path.stat() for path in (self._ca, self._cert, self._key) if path]
            return [(file.st_ino, file.st_size, file.st_ctime_ns) for file in found]
        return None


def _path(given: File, variable: str) -> Path | None:
    path = given or environment(variable)
    return Path(path).absolute() if path else None


def _read_token(path: Path) -> Headers:
    try:
        token = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise InvalidError(f"token file: {error}") from None
    if not (token and token.isascii() and token.isprintable()):
        raise InvalidError(f"token file {path} must hold one line of printable ASCII")
    return (("authorization", f"Bearer {token}"),)
