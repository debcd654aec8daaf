"""The helpers for users' tests."""

import sys

import pytest
from conftest import eventually, run_python, start_python

import lockbroker
from lockbroker.testing import dev_broker


def test_the_fixtures_give_each_test_a_broker(tmp_path):
    (tmp_path / "conftest.py").write_text('pytest_plugins = ["lockbroker.pytest_plugin"]')
    (tmp_path / "test_jobs.py").write_text("""if True:
        import lockbroker, pytest

        @pytest.mark.parametrize("again", range(2))
        def test_a_second_job_is_turned_away(lockbroker_client, again):
            lockbroker_client.lock("job", wait=0).acquire()
            with lockbroker.Client() as default, pytest.raises(lockbroker.BusyError):
                default.lock("job", wait=0).acquire()
    """)
    done = run_python("import pytest; pytest.main()", "127.0.0.1:1", sys.executable, cwd=tmp_path)
    assert "2 passed" in done.stdout


def test_the_broker_does_not_outlive_killed_tests():
    program = """
        import sys, lockbroker.testing

        with lockbroker.testing.dev_broker() as address:
            print(address, flush=True)
            sys.stdin.read()
    """

    def is_gone():
        try:
            client.health()
        except lockbroker.UnavailableError:
            return True

    with start_python(program, "") as tests, lockbroker.Client(tests.stdout.readline()) as client:
        assert not is_gone()
        tests.kill()
        eventually(is_gone)


@pytest.mark.parametrize(
    ("flags", "program", "error"),
    [(["--no-such-flag"], "lockbroker", lockbroker.UnavailableError), ([], "", FileNotFoundError)],
)
def test_a_broker_that_cannot_start_is_reported(flags, program, error):
    with pytest.raises(error), dev_broker(*flags, program=program):
        pass
