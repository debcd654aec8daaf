"""What exists once in a process: the thread behind every blocking client, and the fork guard."""

import asyncio
import ctypes
import os
import threading

from lockbroker.errors import ForkError

# gRPC's own fork handlers restart its threads in the child, on the parent's sockets, where they can
# abort the process. With them off, the child leaves gRPC alone. It is read when gRPC first starts.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")

forked = False
"""This process was forked from one that had started gRPC, which cannot run here."""

_started = False
_mutex = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None
_thread: threading.Thread | None = None
# Every client that has been used and not closed.
sessions: set[object] = set()


def start_grpc() -> None:
    global _started
    refuse_if_forked()
    _started = True


def refuse_if_forked() -> None:
    if forked:
        raise ForkError(
            "this process was forked after its parent had used lockbroker, and gRPC does not"
            " survive a fork: fork before the first call, or use multiprocessing's"
            " 'spawn' or 'forkserver' start method"
        )


def refuse_to_block_the_loop() -> None:
    if threading.current_thread() is _thread:
        raise RuntimeError("an on_lost callback must not make a blocking lockbroker call")


def background_loop() -> asyncio.AbstractEventLoop:
    global _loop, _thread
    start_grpc()
    with _mutex:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            _thread = threading.Thread(target=_loop.run_forever, name="lockbroker", daemon=True)
            _thread.start()
        return _loop


def _after_fork_in_child() -> None:
    global forked
    if _started:
        forked = True
        # The child shares the parent's sockets, and finalisers would cancel calls and shut those
        # down, even at exit. One reference that is never dropped keeps them from running.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object((_loop, *sessions)))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork_in_child)
