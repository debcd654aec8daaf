"""The adapter for the blocking API: each request runs on a thread."""

import json
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

import common
from common import Message, send

import lockbroker

clients: dict[int, lockbroker.Client] = {}
leases: dict[int, lockbroker.Lease] = {}
cancels: dict[int, Callable[[], None]] = {}


def serve() -> None:
    for line in sys.stdin.buffer:
        request = json.loads(line)
        registered = threading.Event()
        threading.Thread(target=answer, args=(request, registered), daemon=True).start()
        if request["op"] in ("acquire", "watch", "follow"):
            registered.wait()


def answer(request: Message, registered: threading.Event) -> None:
    def cancel_with(cancel: Callable[[], None]) -> None:
        cancels[request["id"]] = cancel
        registered.set()

    try:
        reply = run(request, cancel_with) or {}
    except Exception as error:
        reply = {"error": common.from_error(error)}
    cancels.pop(request["id"], None)
    registered.set()
    send(request, **reply)


def run(request: Message, cancel_with: Callable[[Callable[[], None]], None]) -> Message | None:
    if "client" in request:
        return run_on_client(clients[request["client"]], request, cancel_with)
    match request["op"]:
        case "open":
            clients[request["id"]] = lockbroker.Client(**common.client_options(request))
        case "cancel":
            cancels.get(request["target"], lambda: None)()
        case "held":
            return {"held": leases[request["lease"]].held}
        case "release":
            leases[request["lease"]].release()
        case "downgrade":
            leases[request["lease"]].downgrade()
        case "block":
            return common.block(leases[request["lease"]], request["ms"])
    return None


def run_on_client(
    client: lockbroker.Client, request: Message, cancel_with: Callable[[Callable[[], None]], None]
) -> Message | None:
    name = request.get("name", "")
    match request["op"]:
        case "close":
            client.close()
        case "acquire":
            lock = common.lock_of(client, request)
            cancel_with(lock.cancel)
            leases[request["id"]] = lock.acquire()
            return common.granted(request, leases[request["id"]])
        case "guard":
            with common.lock_of(client, request) as lease:
                send(request, event="entered")
                lease.wait_lost()
        case "count":
            file = Path(request["file"])
            for _ in range(request["times"]):
                with common.lock_of(client, request):
                    count = int(file.read_text())
                    time.sleep(0.001)
                    file.write_text(str(count + 1))
        case "inspect":
            return {"lock": common.from_state(client.inspect(name))}
        case "list":
            return {"locks": list(map(common.from_state, client.list(request.get("prefix", ""))))}
        case "check":
            return {"current": client.check(name, int(request["token"]))}
        case "revoke":
            return {"tokens": list(map(str, client.revoke(name, common.token_of(request))))}
        case "watch":
            states = client.watch(name)
            cancel_with(states.close)
            for state in states:
                send(request, event="state", lock=common.from_state(state))
            return common.CANCELLED
        case "follow":
            leaders = client.follow_leader(name)
            cancel_with(leaders.close)
            for leader in leaders:
                send(request, event="leader", leader=common.from_contender(leader))
            return common.CANCELLED
    return None
