"""Tells whether a `with` block is stuck for as long as a wait lasts.

That a thread entered a block does not show it. A generator that is suspended inside may be resumed
by another thread, and what `__enter__` or an ExitStack has entered may be left by one. So the block
must be a `with` statement, in a frame that is on the waiter's own stack.
"""

import contextlib
import dis
import functools
import sys
from collections.abc import Container
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from asyncio import Task

# The frames that entered a block, each with its code and its place in that. A frame itself would
# keep its variables alive, and so could keep a forgotten generator from giving its lock up.
Sites = tuple[tuple[int, CodeType, int], ...]

_ENTERING = ("SETUP_WITH", "BEFORE_WITH", "BEFORE_ASYNC_WITH")
_ENTERING_FROM_3_14 = ["LOAD_SPECIAL", "CALL"]
_AWAITING = ("GET_AWAITABLE", "LOAD_CONST", "SEND", "YIELD_FROM")


def entering() -> Sites:
    """For `__enter__` to call: its caller, and then whoever enters that as a `@contextmanager`."""
    sites: Sites = ()
    frame = sys._getframe(1).f_back
    while frame:
        sites += ((id(frame), frame.f_code, frame.f_lasti),)
        caller = frame.f_back
        frame = caller.f_back if caller and _starts_a_generator(caller) else None
    return sites


def _starts_a_generator(frame: FrameType) -> bool:
    in_contextlib = frame.f_globals is contextlib.__dict__
    return in_contextlib and frame.f_code.co_name in ("__enter__", "__aenter__")


def stuck(task: "Task[Any] | None") -> Container[int]:
    """The frames that wait if this task does, or with no task, if this thread or greenlet does."""
    outermost = getattr(task.get_coro(), "cr_frame", None) if task else None
    found = set()
    frame = sys._getframe().f_back
    while frame:
        found.add(id(frame))
        if frame is outermost:
            return found
        frame = frame.f_back
    return () if task else found


def is_among(block: Sites, frames: Container[int]) -> bool:
    for frame, code, offset in block:
        if not _is_a_with_statement(code, offset):
            break
        if frame in frames:
            return True
    return False


@functools.lru_cache(maxsize=1024)
def _is_a_with_statement(code: CodeType, offset: int) -> bool:
    """Bytecode that it does not know is none, so at worst a deadlock is only logged."""
    steps = []
    for step in dis.get_instructions(code):
        if step.opname == "EXTENDED_ARG":  # Python 3.10 gives this prefix's place for a long block.
            offset += 2 * (step.offset == offset)
        elif step.offset <= offset:
            steps.append(step.opname)
    while steps[-1] in _AWAITING:
        steps.pop()
    return steps[-1] in _ENTERING or steps[-2:] == _ENTERING_FROM_3_14
