"""Installs the SDK as a user would. `make test-packages` runs this, as it needs a package index."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import run_python

CHECKOUT = Path(__file__).parents[3]
PROGRAM = """
    import importlib.metadata, importlib.resources, json, sys
    import lockbroker

    assert lockbroker.__file__.startswith(sys.prefix)
    assert (importlib.resources.files(lockbroker) / "py.typed").is_file()
    with lockbroker.Client() as client, client.lock("installed") as lease:
        assert client.check("installed", lease.token)
    print(json.dumps([package.name for package in importlib.metadata.distributions()]))
"""


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_empty_project_takes_a_lock(source, address, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    (wheel,) = CHECKOUT.glob("dist/lockbroker-*.whl")
    url = f"git+{CHECKOUT.as_uri()}#subdirectory=clientsdk/python"
    python = tmp_path / "venv/bin/python"
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    requirement = wheel if source == "wheel" else url
    subprocess.run([python, "-m", "pip", "install", "--quiet", requirement], check=True)

    names = json.loads(run_python(PROGRAM, address, python, cwd=tmp_path).stdout)
    brought = {name.lower().replace("_", "-") for name in names} - {"pip", "setuptools"}
    # The whole list, so that no ZooKeeper client can be among them under any name.
    assert brought == {"lockbroker", "grpcio", "protobuf", "typing-extensions"}
