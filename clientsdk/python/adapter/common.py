"""What the two styles of adapter share: the messages, and the calls that do not wait."""

import ctypes
import json
import sys
import threading
from typing import Any, TypeVar

import lockbroker
from lockbroker._base import BaseClient, BaseLease

Message = dict[str, Any]
LockT = TypeVar("LockT")

_output = threading.Lock()
_KINDS: dict[type[BaseException], str] = {
    lockbroker.BusyError: "busy",
    lockbroker.LostError: "lost",
    lockbroker.UnavailableError: "unavailable",
    lockbroker.InvalidError: "invalid",
    lockbroker.DeniedError: "denied",
    lockbroker.MismatchError: "mismatch",
    lockbroker.LimitError: "limit",
    lockbroker.ClosedError: "closed",
    lockbroker.WaitCancelledError: "cancelled",
}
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
    given = options(request, "wait", "ttl", "owner", "shared", "unfair")
    if request["op"] == "acquire":
        given["on_position"] = lambda position: send(request, event="queued", position=position)
    if "permits" in request:
        return client.semaphore(request["name"], request["permits"], **given)
    if "campaign" in request:
        return client.campaign(request["name"], request["campaign"], **given)
    return client.lock(request["names" if "names" in request else "name"], **given)


def granted(request: Message, lease: BaseLease) -> Message:
    lease.on_lost(lambda error: send(request, event="lost", error=from_error(error)))
    return {"tokens": [str(token) for token in lease.tokens]}


def block(lease: BaseLease, milliseconds: int) -> Message:
    ctypes.PyDLL(None).poll(None, 0, milliseconds)  # PyDLL keeps the interpreter lock.
    return {"held": lease.held}


def token_of(request: Message) -> int | None:
    return int(request["token"]) if "token" in request else None


def from_error(error: BaseException) -> Message:
    return {
        "kind": _KINDS.get(type(error), "other"),
        "message": f"{type(error).__name__}: {error}",
        "reason": getattr(error, "reason", None),
        "holders": [from_contender(holder) for holder in getattr(error, "holders", ())],
    }


def from_contender(contender: lockbroker.Contender | None) -> Message | None:
    if contender is None:
        return None
    fields = {name: getattr(contender, name) for name in ("owner", "shared", "unfair", "value")}
    return fields | {"token": str(contender.token)}


def from_state(state: lockbroker.LockState) -> Message:
    return {
        "name": state.name,
        "kind": state.kind,
        "permits": state.permits,
        "holders": [from_contender(holder) for holder in state.holders],
        "waiters": [from_contender(waiter) for waiter in state.waiters],
    }
