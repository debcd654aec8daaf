import re
from pathlib import Path

import pytest
from conftest import run_python

SDK = Path(__file__).parent.parent


@pytest.mark.parametrize(
    ("file", "output"),
    [
        (
            "threads.py",
            r"(worker \d writes with fencing token \d+\n){3}busy: held by nightly job\n",
        ),
        ("election.py", r"the leader is at 10.0.0.1:8080\ndeposed: REASON_REVOKED\n"),
    ],
)
def test_example(address, file, output):
    done = run_python((SDK / "examples" / file).read_text(), address)
    assert re.fullmatch(output, done.stdout)


def test_readme(address):
    programs = re.findall(r"```python\n(.*?)```", (SDK / "README.md").read_text(), re.DOTALL)
    assert programs
    for program in programs:
        done = run_python(program, address)
        assert re.fullmatch(r"fencing token \d+\n", done.stdout + done.stderr)
