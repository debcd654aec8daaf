"""A lock that outlives its process, for threads."""

from lockbroker._base_handle import BaseHandle
from lockbroker._query import ask


class Handle(BaseHandle):
    """A lock that lasts for its ttl after the grant or the latest renewal, whatever else happens.

    Nothing renews or releases it in the background. Any thread may use it.
    """

    def renew(self) -> None:
        """Makes the lock last for its ttl from now.

        Raises:
            LostError: It has lapsed, been revoked or released, or reached its maximum hold. After
                any other error, the time that remains stands.
        """
        with self._renewing() as renewal:
            ask(self._sessions, renewal)

    def release(self) -> bool:
        """Gives the lock up, and never frees a later holder's. Repeat it after UnavailableError.

        It returns False if the lock had already lapsed, or been revoked or released, which may have
        been by an attempt whose answer was lost.
        """
        return ask(self._sessions, self._give_up())
