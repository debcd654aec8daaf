"""TLS with no socket of its own. Only a client that uses TLS imports this, and so `ssl`."""

import contextlib
import ssl
from pathlib import Path

from lockbroker.errors import InvalidError


def new_context(ca: Path | None, cert: Path | None, key: Path | None) -> ssl.SSLContext:
    if bool(cert) != bool(key):
        raise InvalidError("a certificate file and a key file must be given together")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_alpn_protocols(["h2"])
    try:
        what = f"CA file {ca}"
        if ca:
            context.load_verify_locations(ca)
        else:
            context.load_default_certs()
        what = f"certificate {cert} with key {key}"
        if cert:
            context.load_cert_chain(cert, key, password="")
    except OSError as error:
        raise InvalidError(f"{what}: {error}") from None
    return context


class Tls:
    def __init__(self, context: ssl.SSLContext, host: str) -> None:
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        name = host.partition("%")[0].removesuffix(".").encode()
        self._session = context.wrap_bio(self._incoming, self._outgoing, server_hostname=name)
        self._plain = bytearray()  # It waits here for the end of the handshake.

    def encrypt(self, data: bytes) -> bytes:
        self._plain += data
        with contextlib.suppress(ssl.SSLWantReadError):
            while self._plain:
                del self._plain[: self._session.write(self._plain)]
        return self._outgoing.read()

    def decrypt(self, data: bytes) -> bytes:
        self._incoming.write(data)
        records = []
        with contextlib.suppress(ssl.SSLWantReadError, ssl.SSLZeroReturnError):
            while record := self._session.read(1 << 14):
                records.append(record)
        return b"".join(records)
