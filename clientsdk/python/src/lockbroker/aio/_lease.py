"""A held lock, for asyncio."""

import asyncio
from collections.abc import Callable

from lockbroker import _process
from lockbroker._base import BaseLease


class Lease(BaseLease):
    """A held lock, kept alive by the event loop. Its methods mirror `lockbroker.Lease`."""

    async def release(self) -> None:
        """Gives the lock up. If this is cancelled, the release still goes ahead."""
        await self._let_go()
        self._raise_release_failure()

    async def downgrade(self) -> None:
        """Makes an exclusive hold shared, with no gap and the same token. Stop writing first."""
        self._ask_to_downgrade()
        await self._driver.until(lambda: self._driver.downgraded or self._is_over())
        self.ensure_held()

    async def wait_lost(self, timeout: float | None = None) -> bool:
        """Waits for a loss, a release or the timeout, and says whether the lock was lost."""
        await self._driver.until(self._is_over, timeout)
        return self._driver.loss() is not None

    async def _let_go(self, cancelled: bool = False) -> None:
        if not _process.forked and not self._driver.done:
            if cancelled:
                self._driver.release_after_cancellation()
            else:
                self._driver.release()
            await self._driver.until(lambda: self._driver.done)

    def _soon(self, callback: Callable[[], object]) -> None:
        _process.refuse_if_forked()
        asyncio.get_running_loop().call_soon(callback)
