"""State that changes on an event loop, and that threads and tasks can wait on."""

import asyncio
import contextlib
import queue
import time
from collections.abc import Callable


class Observable:
    def __init__(self) -> None:
        self.observers: list[Callable[[], None]] = []

    def notify(self) -> None:
        for observer in self.observers.copy():
            observer()

    def block_until(self, condition: Callable[[], object], timeout: float | None = None) -> None:
        """Waits on a thread other than the loop's. A signal's exception interrupts it."""
        signal: queue.SimpleQueue[None] = queue.SimpleQueue()
        end = None if timeout is None else time.monotonic() + timeout

        def observer() -> None:
            signal.put(None)

        self.observers.append(observer)
        try:
            while not condition():
                signal.get(timeout=None if end is None else max(end - time.monotonic(), 0))
        except queue.Empty:
            pass
        finally:
            self.observers.remove(observer)

    async def until(self, condition: Callable[[], object], timeout: float | None = None) -> None:
        if timeout is not None:
            with contextlib.suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self.until(condition), timeout)
            return
        changed = asyncio.Event()
        self.observers.append(changed.set)
        try:
            while not condition():
                await changed.wait()
                changed.clear()
        finally:
            self.observers.remove(changed.set)
