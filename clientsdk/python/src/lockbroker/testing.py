"""A throwaway broker for your tests. `lockbroker.pytest_plugin` has it as fixtures."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterator

from lockbroker.errors import UnavailableError

# It ends the broker when its input does, as happens even if the tests are killed.
_SUPERVISOR = '"$@" & exec >&-; read -r _; kill -KILL $! 2>/dev/null; wait'


@contextlib.contextmanager
def dev_broker(*flags: str, program: str = "lockbroker") -> Iterator[str]:
    """Runs `lockbroker dev`, which needs no ZooKeeper, on a free port, and gives its address."""
    if not (path := shutil.which(program)):
        raise FileNotFoundError(f"{program!r} is not on PATH: install it, or pass program=")
    command = [path, "dev", "--listen", "127.0.0.1:0", "--log-level", "error", *flags]
    # Settings that are meant for a real broker must not reach this one.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("LOCKBROKER_")}
    pid = os.getpid()
    supervisor = subprocess.Popen(
        ["/bin/sh", "-c", _SUPERVISOR, "sh", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
        text=True,
        start_new_session=True,  # so that Ctrl-C leaves the tests a broker to clean up with
    )
    try:
        assert supervisor.stdout
        line = supervisor.stdout.readline()
        if not line.startswith("listening on "):
            raise UnavailableError("lockbroker dev did not start; its standard error says why")
        yield line.removeprefix("listening on ").strip()
    finally:
        if os.getpid() == pid:
            supervisor.communicate("\n")  # A forked child may keep the pipe open.
