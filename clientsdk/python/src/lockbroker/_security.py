"""TLS and bearer tokens."""

import contextlib
import os
import ssl
import time
from collections.abc import Sequence
from pathlib import Path

import grpc

from lockbroker._address import Address
from lockbroker.errors import InvalidError

File = str | os.PathLike[str] | None
Metadata = tuple[tuple[str, str], ...]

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

        self._credentials = self._read_credentials() if tls else None
        self._metadata = _read_token(self._token) if self._token else ()
        self._token_read_at = time.monotonic()

    def credentials(self) -> grpc.ChannelCredentials | None:
        # A file that is being replaced may be empty or gone: what was read last stands.
        if self._credentials:
            with contextlib.suppress(InvalidError):
                self._credentials = self._read_credentials()
        return self._credentials

    def metadata(self) -> Metadata:
        if self._token and time.monotonic() - self._token_read_at >= _TOKEN_MAX_AGE:
            self._token_read_at = time.monotonic()
            with contextlib.suppress(InvalidError):
                self._metadata = _read_token(self._token)
        return self._metadata

    def _read_credentials(self) -> grpc.ChannelCredentials:
        if bool(self._cert) != bool(self._key):
            raise InvalidError("a certificate file and a key file must be given together")
        # gRPC would take any bytes, and later fail each connection without saying why.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        roots = cert = key = None
        try:
            what = f"CA file {self._ca}"
            if self._ca:
                context.load_verify_locations(self._ca)
                roots = self._ca.read_bytes()
            else:
                roots = _system_roots()
            what = f"certificate {self._cert} with key {self._key}"
            if self._cert and self._key:
                context.load_cert_chain(self._cert, self._key, password="")
                cert, key = self._cert.read_bytes(), self._key.read_bytes()
        except OSError as error:
            raise InvalidError(f"{what}: {error}") from None
        return grpc.ssl_channel_credentials(roots, key, cert)


def _system_roots() -> bytes | None:
    """Without these, gRPC trusts only the public authorities that it ships with."""
    bundle = ssl.get_default_verify_paths().cafile
    return Path(bundle).read_bytes() if bundle else None


def _path(given: File, variable: str) -> Path | None:
    path = given or environment(variable)
    return Path(path).absolute() if path else None


def _read_token(path: Path) -> Metadata:
    try:
        token = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise InvalidError(f"token file: {error}") from None
    if not (token and token.isascii() and token.isprintable()):
        raise InvalidError(f"token file {path} must hold one line of printable ASCII")
    return (("authorization", f"Bearer {token}"),)
