"""Threads and polling as the interpreter has them, whatever gevent or eventlet patch, and when."""

import importlib.util
from collections.abc import Callable
from typing import TYPE_CHECKING

Job = Callable[[], object]


def _private_copy(name: str) -> object:
    spec = importlib.util.find_spec(name)
    assert spec
    assert spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING:
    import _queue as queue
    import _thread as thread
    import select
else:
    queue, thread, select = map(_private_copy, ("_queue", "_thread", "select"))

__all__ = ["Job", "queue", "select", "start_thread", "thread"]


def start_thread(work: Job) -> None:
    """The thread does not delay an exit."""
    thread.start_new_thread(work, ())
