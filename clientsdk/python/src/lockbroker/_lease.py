"""A held lock, for threads."""

import asyncio
from collections.abc import Callable

from lockbroker import _process
from lockbroker._base import BaseLease
from lockbroker._driver import Driver


class Lease(BaseLease):
    """A held lock, kept alive in the background. Any thread may use it."""

    def __init__(self, driver: Driver, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(driver)
        self._loop = loop

    def release(self) -> None:
        """Gives the lock up, and returns once it is free or handed on. It may be repeated.

        Call it after a loss too: that passes a revoked lock on sooner.

        Raises:
            LostError: The lock did not last until now.
            UnavailableError: No broker confirmed the release. The lock frees by itself.
        """
        self._let_go()
        self._raise_release_failure()

    def downgrade(self) -> None:
        """Makes an exclusive hold shared, with no gap and the same token. Stop writing first."""
        _process.refuse_to_block_the_loop()
        self._ask_to_downgrade()
        self._driver.block_until(lambda: self._driver.downgraded or self._is_over())
        self.ensure_held()

    def wait_lost(self, timeout: float | None = None) -> bool:
        """Waits for a loss, a release or the timeout, and says whether the lock was lost."""
        _process.refuse_to_block_the_loop()
        self._driver.block_until(self._is_over, timeout)
        return self._driver.loss() is not None

    def _let_go(self) -> None:
        if not _process.forked and not self._driver.done:
            _process.refuse_to_block_the_loop()
            self._soon(self._driver.release)
            self._driver.block_until(lambda: self._driver.done)

    def _soon(self, callback: Callable[[], object]) -> None:
        _process.refuse_if_forked()
        self._loop.call_soon_threadsafe(callback)
