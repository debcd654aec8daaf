"""The adapter for the blocking API: each request runs on a thread."""

import contextvars
import json
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from pathlib import Path
from threading import Event, Thread

import common
from common import Message, send

import lockbroker

clients: dict[int, lockbroker.Client] = {}
leases: dict[int, lockbroker.Lease] = {}
cancels: dict[int, Callable[[], None]] = {}
gates: dict[int, Event] = {}


def serve(lines: Iterable[bytes]) -> None:
    for line in lines:
        request = json.loads(line)
        if request["op"] == "exit":
            common.exits.append(request)
            return
        try:
            Thread(target=answer, args=(request, prepare(request)), daemon=True).start()
        except Exception as error:
            send(request, error=common.from_error(error))


def prepare(request: Message) -> Callable[[], Message | None]:
    """Registers what the next line may cancel, and returns the rest of the work."""
    match request["op"]:
        case "acquire":
            lock = common.lock_of(clients[request["client"]], request)
            cancels[request["id"]] = lock.cancel
            return lambda: acquire(request, lock)
        case "take":
            lock = common.lock_of(clients[request["client"]], request)
            cancels[request["id"]] = lock.cancel
            return lambda: common.from_handle(lock.acquire_lease(request["ttl_ms"] / 1000))
        case "lead":
            runner = lead(clients[request["client"]], request)
            cancels[request["id"]] = runner.cancel
            return lambda: common.CANCELLED if runner.wait() else None
        case "watch":
            states = clients[request["client"]].watch(request["name"])
            cancels[request["id"]] = states.close
            return lambda: report(request, "state", "lock", map(common.from_state, states))
        case "follow":
            leaders = clients[request["client"]].follow_leader(request["name"])
            cancels[request["id"]] = leaders.close
            return lambda: report(request, "leader", "leader", map(common.from_contender, leaders))
    return lambda: run(request)


def answer(request: Message, work: Callable[[], Message | None]) -> None:
    try:
        with common.traced(request):
            reply = work() or {}
    except Exception as error:
        reply = {"error": common.from_error(error)}
    cancels.pop(request["id"], None)
    send(request, **reply)


def acquire(request: Message, lock: lockbroker.Lock) -> Message:
    leases[request["id"]] = lock.acquire()
    return common.granted(request, leases[request["id"]])


def in_background(work: Callable[[], None]) -> "Future[None]":
    """The thread inherits the context, and unlike a pool's does not delay the exit."""
    future: Future[None] = Future()

    def run() -> None:
        try:
            work()
            future.set_result(None)
        except Exception as error:
            future.set_exception(error)

    Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    return future


def nest(client: lockbroker.Client, request: Message) -> None:
    outer, inner = common.lock_of(client, request), common.lock_of(client, common.inner_of(request))
    gate = gates[request["id"]] = Event()

    def await_proceed(lease: lockbroker.Lease) -> None:
        send(request, event="entered", **common.tokens_of(lease))
        gate.wait()

    def take_inner() -> None:
        inner.acquire().release()

    def release_later() -> None:
        time.sleep(common.seconds_of(request))
        lease.release()

    match request.get("how"):
        case "bare":
            await_proceed(lease := outer.acquire())
            in_background(release_later)
            take_inner()
        case "spawned":
            with outer as lease:
                await_proceed(lease)
                child = in_background(take_inner)
                time.sleep(common.seconds_of(request))
            child.result()
        case _:
            with outer as lease:
                await_proceed(lease)
                take_inner()


def lead(client: lockbroker.Client, request: Message) -> lockbroker.LeaderRunner:
    def started(lease: lockbroker.Lease) -> None:
        with common.term(request, lease):
            if request.get("work"):
                lease.wait_lost()
            time.sleep(common.seconds_of(request))

    def stopped(cause: BaseException) -> None:
        send(request, event="stopping", error=common.from_error(cause))
        time.sleep(common.seconds_of(request))
        send(request, event="stopped")

    return client.lead(started=started, stopped=stopped, **common.lead_options(request))


def report(request: Message, event: str, field: str, values: Iterable[object]) -> Message:
    for value in values:
        send(request, event=event, **{field: value})
    return common.CANCELLED


def run(request: Message) -> Message | None:
    if "client" in request:
        return run_on_client(clients[request["client"]], request)
    match request["op"]:
        case "open":
            clients[request["id"]] = lockbroker.Client(**common.client_options(request))
        case "cancel":
            cancels.get(request["target"], lambda: None)()
        case "proceed":
            gates.pop(request["target"]).set()
        case "held":
            return {"held": leases[request["lease"]].held}
        case "release":
            leases[request["lease"]].release()
        case "downgrade":
            leases[request["lease"]].downgrade()
        case "block":
            return common.block(leases[request["lease"]], request["ms"])
    return None


def run_on_client(client: lockbroker.Client, request: Message) -> Message | None:
    name = request.get("name", "")
    match request["op"]:
        case "close":
            client.close()
        case "guard":
            with common.lock_of(client, request) as lease:
                send(request, event="entered")
                lease.wait_lost()
                time.sleep(common.seconds_of(request))
                send(request, event="leaving")
        case "nest":
            nest(client, request)
        case "renew":
            handle = client.handle(request["text"])
            handle.renew()
            return common.from_handle(handle)
        case "give_back":
            return {"held": client.handle(request["text"]).release()}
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
    return None
