"""This process's reactor, and what becomes of it at a fork and at exit.

Nothing here happens on import, but only once a client is used.
"""

import atexit
import contextlib
import os
import sys
import threading

from lockbroker._runtime import hosts, native
from lockbroker._runtime.reactor import Reactor

_FORK_PATIENCE = 2.0
_EXIT_PATIENCE = 0.5
_EXIT_POLL = 0.005

_reactors: dict[int, Reactor] = {}  # by pid, so that threads that race agree without a lock
_fork_hooks = [True] if hasattr(os, "register_at_fork") else []  # taken once; children inherit them


def reactor() -> Reactor:
    if known := _reactors.get(os.getpid()):
        return known
    _disown(_reactors.keys() - {os.getpid()})  # after a fork that ran no hooks
    new = Reactor()
    if _reactors.setdefault(os.getpid(), new) is new:
        _install_hooks()
    return _reactors[os.getpid()]


def _install_hooks() -> None:
    if _fork_hooks and _fork_hooks.pop():
        os.register_at_fork(
            before=_before_fork,
            after_in_parent=_after_fork_in_parent,
            after_in_child=lambda: _disown(set(_reactors)),
        )
    atexit.register(_at_exit)
    # A child of multiprocessing may end without atexit, but it runs that package's finalisers.
    if "multiprocessing.util" in sys.modules:
        sys.modules["multiprocessing.util"].Finalize(None, _at_end_of_child, exitpriority=-100)


def _before_fork() -> None:
    """Otherwise the child could get a socket that is not yet listed, or a lock inside OpenSSL."""
    if own := _reactors.get(os.getpid()):
        own.turn.acquire(timeout=_FORK_PATIENCE)


def _after_fork_in_parent() -> None:
    if own := _reactors.get(os.getpid()):
        with contextlib.suppress(RuntimeError):  # It was not acquired.
            own.turn.release()


def _disown(pids: set[int]) -> None:
    for pid in pids:
        if inherited := _reactors.pop(pid, None):
            hosts.THREADS.forget_the_parent()
            inherited.disown()


def _at_end_of_child() -> None:
    this = threading.current_thread()
    if all(thread.daemon or thread is this for thread in threading.enumerate()):
        _at_exit()


def _at_exit() -> None:
    """Daemon threads and later handlers may still work under a lock, so this releases none."""
    own = _reactors.get(os.getpid())
    if not own:
        return
    own.exiting = True
    if not own.tenants:
        return
    told = native.thread.allocate_lock()

    def begin() -> None:
        for tenant in own.tenants.copy():
            tenant.on_exit()
        check()

    def check() -> None:
        if all(tenant.is_ready_for_exit() for tenant in own.tenants):
            told.release()
        else:
            own.after(_EXIT_POLL, check)

    told.acquire()
    own.post(begin)
    told.acquire(timeout=_EXIT_PATIENCE)
