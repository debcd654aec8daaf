"""A held lock, for asyncio."""

import asyncio
import contextlib
from collections.abc import Callable

from lockbroker._base_lease import BaseLease
from lockbroker._runtime.native import Job
from lockbroker.aio._waiting import until


class Lease(BaseLease):
    """A held lock, kept alive whatever the loop does. Its methods mirror `lockbroker.Lease`."""

    async def release(self) -> None:
        """Gives the lock up. If this is cancelled, the release still goes ahead."""
        await self._let_go()
        self._raise_release_failure()

    async def downgrade(self) -> None:
        """Makes an exclusive hold shared, with no gap and the same token. Stop writing first."""
        self._ask_to_downgrade()
        await until(self._driver, self._is_downgraded_or_over)
        self.ensure_held()

    async def wait_lost(self, timeout: float | None = None) -> bool:
        """Waits for a loss, a release or the timeout, and says whether the lock was lost."""
        await until(self._driver, self._is_over, timeout)
        return self._driver.loss() is not None

    async def _let_go(self) -> None:
        if self._ask_to_release():
            await until(self._driver, self._driver.is_over)

    def _callback_runner(self) -> Callable[[Job], object]:
        loop = asyncio.get_running_loop()

        def run(job: Job) -> None:
            with contextlib.suppress(RuntimeError):  # The loop is closed.
                loop.call_soon_threadsafe(job)

        return run
