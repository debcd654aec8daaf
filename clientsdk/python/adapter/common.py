"""What the two styles of adapter share: the messages, and the calls that do not wait."""

import ctypes
import json
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta
from typing import Any, TypeVar

from opentelemetry import context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

import lockbroker
from lockbroker._base import BaseClient
from lockbroker._base_handle import BaseHandle
from lockbroker._base_lease import BaseLease

Message = dict[str, Any]
LockT = TypeVar("LockT")

_output = threading.Lock()
_KINDS: dict[type[BaseException], str] = {
    lockbroker.BusyError: "busy",
    lockbroker.DeadlockError: "busy",
    lockbroker.LostError: "lost",
    lockbroker.ReleasedError: "released",
    lockbroker.UnavailableError: "unavailable",
    lockbroker.InvalidError: "invalid",
    lockbroker.DeniedError: "denied",
    lockbroker.MismatchError: "mismatch",
    lockbroker.LimitError: "limit",
    lockbroker.InternalError: "internal",
    lockbroker.ClosedError: "closed",
    lockbroker.WaitCancelledError: "cancelled",
}
exits: list[Message] = []
CANCELLED = {"error": {"kind": "cancelled", "message": "cancelled"}}


def send(request: Message, **fields: object) -> None:
    with _output:
        sys.stdout.write(json.dumps({"id": request["id"], **fields}) + "\n")
        sys.stdout.flush()


def options(request: Message, *names: str) -> Message:
    given = {name: request[name] for name in names if name in request}
    durations = (name for name in names if f"{name}_ms" in request)
    return given | {name: request[f"{name}_ms"] / 1000 for name in durations}


def client_options(request: Message) -> Message:
    files = ("ca_file", "cert_file", "key_file", "token_file")
    return options(request, "address", "ttl", "owner", "tls", *files)


def lock_of(client: BaseClient[LockT, Any], request: Message) -> LockT:
    durations = ("wait", "ttl", "min_hold", "max_hold")
    given = options(request, *durations, "owner", "shared", "unfair", "fail_on_deadlock")
    if request["op"] == "acquire":
        given["on_position"] = lambda position: send(request, event="queued", position=position)
    if "permits" in request:
        return client.semaphore(request["name"], request["permits"], **given)
    if "campaign" in request:
        return client.campaign(request["name"], request["campaign"], **given)
    return client.lock(request["names" if "names" in request else "name"], **given)


def inner_of(request: Message) -> Message:
    return {**request["inner"], "id": request["id"], "op": "acquire"}


def from_handle(handle: BaseHandle) -> Message:
    shown = f"{handle} {handle!r} {vars(handle)}"
    left = int(handle.remaining * 1000)
    return tokens_of(handle) | {"text": handle.text, "left_ms": left, "shown": shown}


def granted(request: Message, lease: BaseLease) -> Message:
    lease.on_lost(lambda error: send(request, event="lost", error=from_error(error)))
    return tokens_of(lease)


def tokens_of(lease: BaseLease | BaseHandle) -> Message:
    return {"tokens": [str(token) for token in lease.tokens]}


def seconds_of(request: Message) -> float:
    return int(request.get("ms", 0)) / 1000


def lead_options(request: Message) -> Message:
    return options(request, "name", "ttl", "owner") | {"value": request["campaign"]}


@contextmanager
def term(request: Message, lease: BaseLease) -> Iterator[None]:
    """The beginning and the end of a leader's "started"."""
    send(request, event="started", **tokens_of(lease))
    try:
        if request.get("times"):
            request["times"] -= 1
            raise RuntimeError("the work has failed")
        yield
    finally:
        send(request, event="returned")


@contextmanager
def traced(request: Message) -> Iterator[None]:
    token = context.attach(TraceContextTextMapPropagator().extract(request))
    try:
        yield
    finally:
        context.detach(token)


def work_on_at_exit() -> None:
    for request in exits:
        time.sleep(seconds_of(request))
        send(request, event="leaving")


def block(lease: BaseLease, milliseconds: int) -> Message:
    """Stops the event loop, or if there is none the whole interpreter, as PyDLL keeps its lock."""
    library = ctypes.CDLL if {"--asyncio", "--gevent"} & set(sys.argv) else ctypes.PyDLL
    library(None).poll(None, 0, milliseconds)
    return {"held": lease.held}


def token_of(request: Message) -> int | None:
    return int(request["token"]) if "token" in request else None


def from_error(error: BaseException) -> Message:
    return {
        "kind": _KINDS.get(type(error), "other"),
        "word": getattr(error, "kind", None),
        "message": f"{type(error).__name__}: {error}",
        "reason": getattr(error, "reason", None),
        "holders": [from_contender(holder) for holder in getattr(error, "holders", ())],
        "cycle": [asdict(step) for step in getattr(error, "cycle", ())],
    }


def from_contender(contender: lockbroker.Contender | None) -> Message | None:
    if contender is None:
        return None
    fields = {name: getattr(contender, name) for name in ("owner", "shared", "unfair", "value")}
    millisecond = timedelta(milliseconds=1)
    return fields | {
        "token": str(contender.token),
        "expires_in_ms": (contender.expires_in or timedelta()) // millisecond,
        "released": contender.released,
        "waited_ms": contender.waited // millisecond,
        "waits_for": [wait.name for wait in contender.waits_for],
    }


def from_state(state: lockbroker.LockState) -> Message:
    return {
        "name": state.name,
        "kind": state.kind,
        "permits": state.permits,
        "holders": [from_contender(holder) for holder in state.holders],
        "waiters": [from_contender(waiter) for waiter in state.waiters],
    }
