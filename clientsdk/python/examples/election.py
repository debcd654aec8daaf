"""A leader works until it is deposed, and the loss interrupts it."""

import asyncio

import lockbroker
import lockbroker.aio


async def lead(client: lockbroker.aio.Client) -> None:
    try:
        async with client.campaign("examples/leader", "10.0.0.1:8080"):
            await asyncio.sleep(3600)  # the leader's work
    except lockbroker.LostError as lost:
        print(f"deposed: {lost.reason}")


async def main() -> None:
    async with lockbroker.aio.Client() as client:
        leading = asyncio.create_task(lead(client))
        async for leader in client.follow_leader("examples/leader"):
            if leader:
                print(f"the leader is at {leader.value}")
                await client.revoke("examples/leader", leader.token)
                break
        await leading


asyncio.run(main())
