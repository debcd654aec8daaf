"""A held lock, for threads."""

from collections.abc import Callable

from lockbroker._base_lease import BaseLease
from lockbroker._runtime import hosts
from lockbroker._runtime.native import Job


class Lease(BaseLease):
    """A held lock, kept alive in the background. Any thread may use it."""

    def release(self) -> None:
        """Gives the lock up, and returns once it is free or handed on. It may be repeated.

        Call it after a loss too: that passes the lock on sooner.

        Raises:
            LostError: The lock did not last until now.
            UnavailableError: No broker confirmed the release, within 20 s at most. It goes on
                in the background, or the lock frees by itself.
        """
        self._let_go()
        self._raise_release_failure()

    def downgrade(self) -> None:
        """Makes an exclusive hold shared, with no gap and the same token. Stop writing first."""
        self._ask_to_downgrade()
        self._driver.block_until(self._is_downgraded_or_over)
        self.ensure_held()

    def wait_lost(self, timeout: float | None = None) -> bool:
        """Waits for a loss, a release or the timeout, and says whether the lock was lost."""
        self._driver.block_until(self._is_over, timeout)
        return self._driver.loss() is not None

    def _let_go(self) -> None:
        if self._ask_to_release():
            self._driver.block_until(self._driver.is_over)

    def _callback_runner(self) -> Callable[[Job], object]:
        return hosts.current().run
