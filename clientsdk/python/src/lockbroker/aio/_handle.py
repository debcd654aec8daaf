"""A lock that outlives its process, for asyncio."""

from lockbroker._base_handle import BaseHandle
from lockbroker.aio._query import ask


class Handle(BaseHandle):
    """A lock that nothing renews or releases in the background. It mirrors `lockbroker.Handle`."""

    async def renew(self) -> None:
        """Makes the lock last for its ttl from now, or raises LostError if it is gone."""
        with self._renewing() as renewal:
            await ask(self._sessions, renewal)

    async def release(self) -> bool:
        """Gives the lock up, and says whether it was still held. It may be repeated."""
        return await ask(self._sessions, self._give_up())
