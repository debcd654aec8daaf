"""The order in which a name's brokers are tried. It is the same in every SDK."""

import zlib

from lockbroker._address import Address

_MASK = 0xFFFFFFFF


def key_of(text: str) -> int:
    return zlib.crc32(text.encode(errors="surrogateescape"))


class Rank:
    """A resolved address, as it is ranked."""

    def __init__(self, target: Address) -> None:
        self.text = str(Address(str(target.ip), target.port) if target.ip else target)
        self._remote = not target.path
        self._key = key_of(self.text)

    def score(self, name: int) -> int:
        """A rendezvous hash. A CRC is linear, so MurmurHash3's final mixer follows it."""
        x = name ^ self._key
        x = (x ^ x >> 16) * 0x85EBCA6B & _MASK
        x = (x ^ x >> 13) * 0xC2B2AE35 & _MASK
        return x ^ x >> 16

    def place(self, name: int) -> tuple[bool, int, str]:
        """The smallest comes first."""
        return self._remote, -self.score(name), self.text
