"""Installs the SDK as a user would, and runs applications with it.

`make test-packages` runs this, as it needs a package index.
"""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import PATIENCE, eventually, is_free, run_python, start_python

CHECKOUT = Path(__file__).parents[3]
(APPS_PACKAGES,) = CHECKOUT.glob(".cache/python-apps/lib/*/site-packages")
JOBS = 40


@pytest.fixture(autouse=True)
def _outside_the_checkout(monkeypatch, tmp_path):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    shutil.copytree(Path(__file__).parent / "apps", tmp_path, dirs_exist_ok=True)
    (tmp_path / "count").write_text("0")
    monkeypatch.chdir(tmp_path)


def new_project(directories, *requirements):
    """Installs into an empty environment, and returns its interpreter."""
    python = directories.mktemp("project") / "bin/python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", python.parents[1]], check=True)
    pip = [sys.executable, "-m", "pip", "--python", python, "--disable-pip-version-check"]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run([*pip, "install", "--quiet", *requirements], check=True, env=environment)
    return python


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    (file,) = CHECKOUT.glob("dist/lockbroker-*.whl")
    return new_project(tmp_path_factory, file)


@pytest.fixture(scope="module")
def git(tmp_path_factory):
    """It also has the oldest libraries that are allowed."""
    url = f"git+{CHECKOUT.as_uri()}#subdirectory=clientsdk/python"
    return new_project(tmp_path_factory, url, "h2==4.0.0", "protobuf==3.20.3")


@pytest.fixture
def python(request):
    return request.getfixturevalue(request.param)


@contextlib.contextmanager
def running(python, address, *command, **options):
    """Runs a module as `python -m` would, with the servers' packages after the project's own."""
    program = f"""
        import runpy, site, sys
        site.addsitedir({str(APPS_PACKAGES)!r})
        sys.argv = {list(command)!r}
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    """
    with start_python(program, address, python, **options) as process:
        yield process


def await_waiters(process, client, count):
    eventually(lambda: process.poll() or client.inspect("counter").waiter_count == count)
    assert not process.poll()


def stop(process, client):
    """The application's own lock lasts until it ends, and then frees well before its ttl."""
    assert not is_free(client, "presence")
    process.terminate()
    assert process.wait(PATIENCE) == 0
    client.lock("presence", wait=4).acquire().release()


@pytest.mark.parametrize("python", ["wheel", "git"], indirect=True)
def test_an_empty_project_takes_a_lock(python, address):
    program = """
        import importlib.metadata, importlib.resources, json, sys
        import lockbroker

        assert lockbroker.__file__.startswith(sys.prefix)
        assert (importlib.resources.files(lockbroker) / "py.typed").is_file()
        with lockbroker.Client() as client, client.lock("installed") as lease:
            assert client.check("installed", lease.token)
            assert client.inspect("installed").holders[0].since.tzinfo
        print(json.dumps([package.name for package in importlib.metadata.distributions()]))
    """
    names = json.loads(run_python(program, address, python).stdout)
    # The whole list, so that no ZooKeeper client can be among them under any name.
    assert set(names) == {"lockbroker", "protobuf", "h2", "hpack", "hyperframe"}


@pytest.mark.parametrize(
    ("python", "flags"),
    [
        ("wheel", "-k sync"),
        ("wheel", "-k gevent"),
        ("wheel", "-k sync --preload"),
        ("git", "-k gevent --preload"),
    ],
    indirect=["python"],
)
def test_gunicorn(python, client, address, flags):
    def get(path):
        url = f"http://127.0.0.1:{listener.getsockname()[1]}{path}"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(url, timeout=PATIENCE) as response:
            return response.read()

    with ThreadPoolExecutor(8) as pool, socket.create_server(("127.0.0.1", 0)) as listener:
        command = (
            f"gunicorn --no-control-socket -w 2 -b fd://{listener.fileno()} {flags} web".split()
        )
        with running(python, address, *command, pass_fds=[listener.fileno()]) as server:
            waiters = 6 if "gevent" in flags else 2
            with client.lock("counter"):
                counts = pool.map(get, ["/count"] * waiters)
                await_waiters(server, client, waiters)
                if "gevent" in flags:
                    assert get("/") == b"alive"
            assert len([*counts, *pool.map(get, ["/count"] * (JOBS - waiters))]) == JOBS
            assert Path("count").read_text() == str(JOBS)
            stop(server, client)


@pytest.mark.parametrize("python", ["wheel"], indirect=True)
def test_celery_prefork(python, client, address):
    Path("queue").mkdir()
    send = f"""
        import site; site.addsitedir({str(APPS_PACKAGES)!r})
        import tasks

        for _ in range({JOBS}):
            tasks.count.delay()
        tasks.counter.presence.release()
    """
    run_python(send, address, python)
    pool = ["--pool", "prefork", "--concurrency", "3", "--max-tasks-per-child", "10"]
    with contextlib.ExitStack() as stack:
        with client.lock("counter"):
            command = ["celery", "-A", "tasks", "worker", "--without-mingle", *pool]
            worker = stack.enter_context(running(python, address, *command))
            await_waiters(worker, client, 3)
            assert len({waiter.owner for waiter in client.inspect("counter").waiters}) == 3
        eventually(lambda: Path("count").read_text() == str(JOBS))
        stop(worker, client)
