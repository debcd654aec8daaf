"""Only the type checker reads this. It fails on an `ignore` that has nothing to ignore."""

from typing_extensions import assert_type

import lockbroker
import lockbroker.aio


@lockbroker.Client().lock("name")
def plain(day: int) -> str:
    return str(day)


@lockbroker.aio.Client().rlock("name")
async def awaited(day: int) -> str:
    return str(day)


async def use() -> None:
    assert_type(plain(day=1), str)
    assert_type(await awaited(day=1), str)
    plain("Monday")  # type: ignore[arg-type]
    await awaited("Monday")  # type: ignore[arg-type]
    lockbroker.aio.Client().lock("name")(plain)  # type: ignore[arg-type]
