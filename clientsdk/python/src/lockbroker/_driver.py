"""Connects one lease's state machine to gRPC and the clock."""

import asyncio
import os
import random
import threading
import time
from collections.abc import Callable

from lockbroker import _process
from lockbroker._multiplexer import Channel
from lockbroker._observable import Observable
from lockbroker._protocol import actions
from lockbroker._protocol.actions import Action, Outcome
from lockbroker._protocol.machine import Machine
from lockbroker._protocol.rules import NEVER
from lockbroker._request import Request
from lockbroker._session import Session, closed_error
from lockbroker._wire import Failures, reason_of
from lockbroker.errors import LockBrokerError, LostError, UnavailableError, WaitCancelledError
from lockbroker.v1 import lock_pb2 as pb

_SILENT = UnavailableError("no answer")
_DROPPED = UnavailableError("it dropped the request, or sent it elsewhere")


class Driver(Observable):
    """The methods from `start` on must run on the session's event loop."""

    def __init__(self, session: Session, request: Request) -> None:
        super().__init__()
        self.request = request
        self.machine = Machine(request.message, lambda: os.urandom(16), random.random)
        self.granted = False
        self.downgraded = False
        self.released = False  # the caller has let go, or stopped waiting
        self.done = False
        self.error: LockBrokerError | None = None  # why a wait or a release failed
        self.lost: LostError | None = None

        self._session = session
        # The clock is read only under this, so once any thread has seen the deadline pass, no
        # renewal can move it. A signal handler may re-enter.
        self._mutex = threading.RLock()
        self._started = False
        self._unreported: list[int] = []  # the latest position, if there is someone to tell
        self._channel: Channel | None = None
        self._channel_error: LockBrokerError | None = None  # why the latest is of no more use
        self._lingering: list[Channel] = []
        self._failures = Failures()
        self._timer: asyncio.TimerHandle | None = None
        self._timer_at = NEVER

    def loss(self) -> LostError | None:
        """Reads the clock, so it is right even when timers have had no chance to fire."""
        if _process.forked:
            return LostError(f"lock {self.request.name!r} belongs to the process that forked this")
        with self._mutex:
            if not self.lost and not self.released and not self.machine.held(time.monotonic()):
                return self._failures.lost(self.request.name, pb.REASON_LEASE_EXPIRED)
            return self.lost

    def held(self) -> bool:
        return self.loss() is None and not self.released

    def has_news(self) -> bool:
        return self.granted or self.done or bool(self._unreported)

    def report_position(self) -> bool:
        """Runs the caller's callback if it is due, and says whether the wait is over."""
        if self._unreported and self.request.on_position:
            self.request.on_position(self._unreported.pop())
        return self.granted or self.done

    def start(self, _: object = None) -> None:
        session = self._session
        if self.done:
            return
        if session.closed:
            self.release(closed_error())
        elif not session.brokers.endpoints:
            session.brokers.refresh().add_done_callback(self.start)
        else:
            self._started = True
            session.leases.add(self)
            self._input(self.machine.start, session.brokers.first())

    def release(self, why: LockBrokerError | None = None) -> None:
        """Gives up the lock or the wait. `why` is the error for a caller that is still waiting."""
        if not self.granted and not self.error:
            self.error = why or WaitCancelledError(
                f"the wait for {self.request.name!r} was cancelled"
            )
        if self._started:
            self._input(self._release)
        else:
            self.released = self.done = True
            self.notify()

    def _release(self, now: float) -> list[Action]:
        self.released = True
        return self.machine.release(now)

    def release_after_cancellation(self) -> None:
        """As it ends, asyncio.run cancels every task at once, and with them the lease's call.

        A release is sent only once, so it lets that show first, and goes after the resume.
        """
        asyncio.get_running_loop().call_soon(self.release)

    def withdraw(self) -> None:
        """Cancels the wait, unless the caller is getting the lock."""
        if not self.granted:
            self.release()

    def downgrade(self) -> None:
        self._input(self.machine.downgrade)

    async def abandon(self) -> None:
        """Releases for a client that is closing. A holder hears of it first."""
        if self.granted and self.held():
            self.lost = LostError(f"lock {self.request.name!r} was lost: the client was closed")
            self.notify()
        self.release(closed_error())
        await self.until(lambda: self.done)

    def on_message(self, channel: Channel, message: pb.AcquireResponse) -> None:
        if channel.stream > 1 and message.WhichOneof("event") in ("granted", "queued"):
            self._session.brokers.preferred = channel.endpoint
            self._close_lingering()
        self._channel_error = _DROPPED if message.WhichOneof("event") in ("move", "lost") else None
        self._input(self.machine.receive, channel.stream, message)

    def on_end(self, channel: Channel, error: LockBrokerError) -> None:
        self._channel_error = error
        self._input(self.machine.ended, channel.stream, reason_of(error))

    def _on_timer(self) -> None:
        self._timer, self._timer_at = None, NEVER
        self._input(self.machine.wake)

    def _input(self, step: Callable[..., list[Action]], *arguments: object) -> None:
        if _process.forked:
            return
        self.machine.addresses = len(self._session.brokers.endpoints)
        with self._mutex:
            todo = step(time.monotonic(), *arguments)
            news = [self._carry_out(action, todo[-1]) for action in todo]
        self._set_timer()
        if any(news):
            self.notify()

    def _carry_out(self, action: Action, last: Action) -> bool:
        """Returns whether there is news for the caller."""
        match action:
            case actions.Send() if self._channel:
                self._channel.send(action.message)
            case actions.Extended():
                self._failures.by_broker.clear()
            case actions.Open():
                self._open(action)
            case actions.Close() if self._channel:
                failed = not isinstance(last, actions.Done) or last.outcome is Outcome.UNAVAILABLE
                self._close(self._channel, action.silent, failed)
            case actions.Granted():
                self._failures.by_broker.clear()
                self.granted = True
                return True
            case actions.Done():
                self._finish(action)
                return True
            case actions.Queued() if self.request.on_position:
                self._unreported[:] = [action.position]
                return True
            case actions.Downgraded():
                self.downgraded = True
                return True
            case actions.Lost():
                self.lost = self.lost or self._failures.lost(self.request.name, action.reason)
                return True
        return False

    def _open(self, action: actions.Open) -> None:
        endpoints = self._session.brokers.endpoints
        endpoint = endpoints[action.address % len(endpoints)]
        action.message.free_on_close = bool(endpoint.address.path)
        self._channel, self._channel_error = Channel(endpoint, action.stream, self), None
        self._channel.send(action.message)

    def _close(self, channel: Channel, silent: bool, failed: bool) -> None:
        self._channel = None
        if silent:
            channel.multiplexer.connection.distrust()
        if failed:
            self._failures.by_broker[str(channel.endpoint)] = self._channel_error or _SILENT
            self._session.brokers.refresh()
        if channel.endpoint.address.path:
            # A broker frees a lock when its Unix socket closes, and gRPC may close a socket with
            # its last call. So the call stays open until the lease has moved or ended.
            channel.end()
            self._lingering = [c for c in (*self._lingering, channel) if not c.multiplexer.over]
        else:
            channel.close()

    def _close_lingering(self) -> None:
        while self._lingering:
            self._lingering.pop().close()

    def _finish(self, done: actions.Done) -> None:
        error: LockBrokerError | None = None
        if done.outcome is Outcome.REFUSED:
            error = self._channel_error
        elif done.outcome is Outcome.UNAVAILABLE:
            error = self._failures.unavailable()
        elif done.outcome is Outcome.LOST:
            error = self.lost = self.lost or self._failures.lost(self.request.name, done.reason)
        self.error = self.error or error
        self.done = True
        self._close_lingering()
        self._session.leases.discard(self)

    def _set_timer(self) -> None:
        """A timer that is too early stays, as most leases end before it fires."""
        wake_at = self.machine.wake_at()
        if self._timer and (self.done or wake_at < self._timer_at):
            self._timer.cancel()
            self._timer = None
        if self._timer is None and wake_at != NEVER:
            delay, self._timer_at = wake_at - time.monotonic(), wake_at
            self._timer = asyncio.get_running_loop().call_later(delay, self._on_timer)
