import pytest

import lockbroker
from lockbroker._address import parse_list


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        (" A.example:05625 ,, a.example:5625,b:1\r\n", "a.example:5625,b:1"),
        ("[::1]:5625", "[::1]:5625"),
        ("UNIX:///run/a b.sock, unix:/run/c", "unix:///run/a b.sock,unix:///run/c"),
        ("unix:5625", "unix:5625"),
    ],
)
def test_addresses_as_people_type_them(text, clean):
    assert ",".join(map(str, parse_list(text))) == clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (",", "no address"),
        ("host", "port is missing"),
        ("[::1]", "port is missing"),
        (":5625", "host is missing"),
        ("::1:5625", "brackets"),
        ("host:65536", "1 to 65535"),
        ("host:\N{ARABIC-INDIC DIGIT ONE}", "1 to 65535"),
        ("a/b:1", "neither a host name"),
        ("https://host:1", "scheme"),
        ("/run/socket", "unix:///path"),
        ("unix://socket", "absolute"),
        ("unix:///run/", "directory"),
        ("unix:///a\0b", "control character"),
        ("unix:///" + "x" * 107, "limit is 107"),
    ],
)
def test_a_bad_address_names_the_cause(text, cause):
    with pytest.raises(lockbroker.InvalidError, match=cause):
        lockbroker.Client(text)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"name": b"bytes"}, "name must be a str"),
        ({"name": None}, "name must be a str"),
        ({"name": "\ud800"}, "UTF-8"),
        ({"name": [str(i) for i in range(65)]}, "1 to 64"),
        ({"name": "x", "ttl": "10s"}, "ttl must be seconds"),
        ({"name": "x", "wait": float("nan")}, "wait must be seconds"),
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
