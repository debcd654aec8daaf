import pytest

import lockbroker


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"name": b"bytes"}, "name must be a str"),
        ({"name": None}, "name must be a str"),
        ({"name": "\ud800"}, "UTF-8"),
        ({"name": [str(i) for i in range(65)]}, "1 to 64"),
        ({"name": "x", "ttl": "10s"}, "ttl must be seconds"),
        ({"name": "x", "wait": float("nan")}, "wait must be seconds"),
        ({"name": "x", "min_hold": 60, "max_hold": 1}, "min_hold is 60 s, which is above max_hold"),
    ],
)
def test_a_bad_request_names_the_cause(options, cause):
    with pytest.raises(lockbroker.InvalidError, match=cause):
        lockbroker.Client().lock(**options)


def test_a_zero_token_does_not_revoke_everyone(client, name):
    with client.lock(name), pytest.raises(lockbroker.InvalidError, match="token"):
        client.revoke(name, 0)


def test_tls_in_the_environment_must_be_a_boolean(monkeypatch):
    monkeypatch.setenv("LOCKBROKER_TLS", "maybe")
    with pytest.raises(lockbroker.InvalidError, match="true or false"):
        lockbroker.Client()
