"""The adapter for the asyncio API: each request runs as a task."""

import asyncio
import contextlib
import json
import sys
from pathlib import Path

import common
from common import Message, send

from lockbroker import aio

clients: dict[int, aio.Client] = {}
leases: dict[int, aio.Lease] = {}
tasks: dict[int, "asyncio.Task[None]"] = {}
gates: dict[int, asyncio.Event] = {}


def main() -> None:
    asyncio.run(serve())


async def serve() -> None:
    lines = asyncio.StreamReader(limit=1 << 20)
    protocol = asyncio.StreamReaderProtocol(lines)
    await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, sys.stdin)
    async for line in lines:
        request = json.loads(line)
        if request["op"] == "exit":
            common.exits.append(request)
            return
        with common.traced(request):
            tasks[request["id"]] = asyncio.create_task(answer(request))


async def answer(request: Message) -> None:
    try:
        reply = await run(request) or {}
    except asyncio.CancelledError:
        reply = common.CANCELLED
    except Exception as error:
        reply = {"error": common.from_error(error)}
    del tasks[request["id"]]
    send(request, **reply)


async def run(request: Message) -> Message | None:
    if "client" in request:
        return await run_on_client(clients[request["client"]], request)
    match request["op"]:
        case "open":
            clients[request["id"]] = aio.Client(**common.client_options(request))
        case "cancel" if request["target"] in tasks:
            tasks[request["target"]].cancel()
        case "proceed":
            gates.pop(request["target"]).set()
        case "held":
            return {"held": leases[request["lease"]].held}
        case "release":
            await leases[request["lease"]].release()
        case "downgrade":
            await leases[request["lease"]].downgrade()
        case "block":
            return common.block(leases[request["lease"]], request["ms"])
    return None


async def until_interrupted() -> None:
    with contextlib.suppress(asyncio.CancelledError):
        await asyncio.Future()


async def work_on(request: Message) -> None:
    work = asyncio.create_task(asyncio.sleep(common.seconds_of(request)))
    while not work.done():
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.shield(work)


async def nest(client: aio.Client, request: Message) -> None:
    outer, inner = common.lock_of(client, request), common.lock_of(client, common.inner_of(request))
    gate = gates[request["id"]] = asyncio.Event()

    async def await_proceed(lease: aio.Lease) -> None:
        send(request, event="entered", **common.tokens_of(lease))
        await gate.wait()

    async def take_inner() -> None:
        await (await inner.acquire()).release()

    async def release_later() -> None:
        await asyncio.sleep(common.seconds_of(request))
        await lease.release()

    match request.get("how"):
        case "bare":
            await await_proceed(lease := await outer.acquire())
            child = asyncio.create_task(release_later())
            await take_inner()
        case "spawned":
            async with outer as lease:
                await await_proceed(lease)
                child = asyncio.create_task(take_inner())
                await asyncio.sleep(common.seconds_of(request))
            await child
        case _:
            async with outer as lease:
                await await_proceed(lease)
                await take_inner()


async def lead(client: aio.Client, request: Message) -> None:
    async def started(lease: aio.Lease) -> None:
        with common.term(request, lease):
            if request.get("work"):
                await until_interrupted()
            await work_on(request)

    async def stopped(cause: BaseException) -> None:
        send(request, event="stopping", error=common.from_error(cause))
        await work_on(request)
        send(request, event="stopped")

    await client.lead(started=started, stopped=stopped, **common.lead_options(request))


async def run_on_client(client: aio.Client, request: Message) -> Message | None:
    name = request.get("name", "")
    match request["op"]:
        case "close":
            await client.close()
        case "acquire":
            leases[request["id"]] = await common.lock_of(client, request).acquire()
            return common.granted(request, leases[request["id"]])
        case "guard":
            async with common.lock_of(client, request):
                send(request, event="entered")
                await until_interrupted()
                await work_on(request)
                send(request, event="leaving")
        case "lead":
            await lead(client, request)
        case "nest":
            await nest(client, request)
        case "take":
            lock = common.lock_of(client, request)
            return common.from_handle(await lock.acquire_lease(request["ttl_ms"] / 1000))
        case "renew":
            handle = client.handle(request["text"])
            await handle.renew()
            return common.from_handle(handle)
        case "give_back":
            return {"held": await client.handle(request["text"]).release()}
        case "count":
            file = Path(request["file"])
            for _ in range(request["times"]):
                async with common.lock_of(client, request):
                    count = int(file.read_text())
                    await asyncio.sleep(0.001)
                    file.write_text(str(count + 1))
        case "inspect":
            return {"lock": common.from_state(await client.inspect(name))}
        case "list":
            locks = client.list(request.get("prefix", ""))
            return {"locks": [common.from_state(lock) async for lock in locks]}
        case "check":
            return {"current": await client.check(name, int(request["token"]))}
        case "revoke":
            return {"tokens": list(map(str, await client.revoke(name, common.token_of(request))))}
        case "watch":
            async for state in client.watch(name):
                send(request, event="state", lock=common.from_state(state))
        case "follow":
            async for leader in client.follow_leader(name):
                send(request, event="leader", leader=common.from_contender(leader))
    return None
