"""Builds a request, and refuses what gRPC would fail to carry. Other rules are the broker's."""

import os
import socket
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import TypedDict

from lockbroker._protocol.rules import set_duration, to_seconds
from lockbroker.errors import InvalidError
from lockbroker.v1 import lock_pb2 as pb

Seconds = float | timedelta
OnPosition = Callable[[int], object]

MAX_NAME, MAX_OWNER, MAX_VALUE, MAX_NAMES = 512, 256, 1024, 64
MAX_SECONDS = 9e9  # A broker counts nanoseconds in 63 bits.


class HoldOptions(TypedDict, total=False):
    """`Client.lock` explains these."""

    ttl: Seconds | None
    min_hold: Seconds | None
    max_hold: Seconds | None
    owner: str | None
    fail_on_deadlock: bool | None


class Options(HoldOptions, total=False):
    wait: Seconds | None
    on_position: OnPosition | None


@dataclass(slots=True)
class Request:
    message: pb.AcquireRequest
    on_position: OnPosition | None
    fail_on_deadlock: bool

    @property
    def names(self) -> list[str]:
        return self.message.names[:] or [self.message.name]

    @property
    def is_a_try(self) -> bool:
        return self.message.HasField("wait") and not to_seconds(self.message.wait)

    @property
    def name(self) -> str:
        return self.message.names[0] if self.message.names else self.message.name

    @property
    def smallest_name(self) -> str:
        """Code points are in the order of their UTF-8 bytes."""
        return self.message.name or min(self.message.names, default="")


def check_text(field: str, text: str, limit: int) -> str:
    if not isinstance(text, str):
        raise InvalidError(f"{field} must be a str, not {type(text).__name__}")
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise InvalidError(f"{field} cannot be written as UTF-8") from None
    if size > limit:
        raise InvalidError(f"{field} has {size} bytes, and the limit is {limit}")
    return text


def check_name(name: str) -> str:
    return check_text("name", name, MAX_NAME)


def check_number(field: str, number: int, bits: int) -> int:
    if not isinstance(number, int) or not 0 < number < 1 << bits:
        raise InvalidError(f"{field} must be a whole number from 1 to 2**{bits} - 1: {number!r}")
    return number


def check_ttl(ttl: Seconds) -> float:
    if (seconds := _seconds("ttl", ttl)) == 0:
        raise InvalidError("ttl must be above zero")
    return seconds


def _seconds(field: str, value: Seconds) -> float:
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    if not isinstance(seconds, int | float) or not seconds >= 0:  # NaN fails this too
        raise InvalidError(f"{field} must be seconds or a timedelta, and not negative: {value!r}")
    return min(seconds, MAX_SECONDS)


def new_message(
    names: str | Sequence[str], wait: Seconds | None, ttl: Seconds, owner: str | None
) -> pb.AcquireRequest:
    message = pb.AcquireRequest()
    if owner:
        message.owner = check_text("owner", owner, MAX_OWNER)
    if isinstance(names, str):
        message.name = check_name(names)
    elif not isinstance(names, Sequence) or not 1 <= len(names) <= MAX_NAMES:
        raise InvalidError(f"name must be a str, or a list of 1 to {MAX_NAMES} of them")
    else:
        message.names.extend(map(check_name, names))
    set_duration(message.ttl, check_ttl(ttl))
    if wait is not None:
        set_duration(message.wait, _seconds("wait", wait))
    return message


def set_holds(message: pb.AcquireRequest, least: Seconds | None, most: Seconds | None) -> None:
    """An older broker would check nothing. A hold of 0 is none."""
    minimum = 0 if least is None else _seconds("min_hold", least)
    maximum = 0 if most is None else _seconds("max_hold", most)
    if minimum > maximum > 0:
        raise InvalidError(f"min_hold is {minimum:g} s, which is above max_hold, {maximum:g} s")
    if minimum:
        set_duration(message.min_hold, minimum)
    if maximum:
        set_duration(message.max_hold, maximum)


def process_owner() -> str:
    """host/program/pid."""
    parts = (socket.gethostname(), os.path.basename(sys.argv[0]) or "python", str(os.getpid()))
    return "/".join(map(part_of_owner, parts))


def part_of_owner(text: str) -> str:
    """At most 64 bytes, so that a pid and three of them are within the limit on an owner."""
    return text.encode(errors="replace")[:64].decode(errors="ignore")
