"""What is particular to this SDK's own gRPC client, and what it tells logs and traces."""

import contextlib
import logging
import queue
import signal
import socket
import ssl
import subprocess
import threading
import time

import h2.config
import h2.connection
import h2.events
import pytest
from conftest import PATIENCE, eventually
from hyperframe.frame import GoAwayFrame
from opentelemetry.sdk.trace import TracerProvider

import lockbroker
from lockbroker._grpc import connection
from lockbroker.testing import dev_broker
from lockbroker.v1 import lock_pb2 as pb

GRPC = [(":status", "200"), ("content-type", "application/grpc")]


@contextlib.contextmanager
def server(handle):
    """Gives the port of a server that hands its first connection to a function."""

    def serve():
        with contextlib.suppress(OSError), listener.accept()[0] as peer:
            handle(peer)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]


def http2(on_event):
    def handle(peer):
        state = h2.connection.H2Connection(h2.config.H2Configuration(False, "ascii"))
        state.initiate_connection()
        while data := peer.recv(1 << 16):
            for event in state.receive_data(data):
                on_event(state, event, peer)
            for byte in state.data_to_send():  # so that every frame arrives in pieces
                peer.sendall(bytes([byte]))

    return handle


def framed(message):
    return message.ByteSize().to_bytes(5, "big") + message.SerializeToString()


def test_a_watch_leaves_a_paused_broker_when_a_ping_goes_unanswered(address, name, monkeypatch):
    assert connection._PING_AFTER + connection._PING_TIMEOUT == 15
    monkeypatch.setattr(connection, "_PING_AFTER", 0.2)
    monkeypatch.setattr(connection, "_PING_TIMEOUT", 1)
    command = ["lockbroker", "dev", "--listen", "127.0.0.1:0", "--log-level", "error"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as broker:
        try:
            paused = broker.stdout.readline().split()[-1]
            with lockbroker.Client([paused, address]) as both, lockbroker.Client(paused) as one:
                for number in range(100):  # Find a name that prefers the broker to be paused.
                    one.lock(f"{name}/{number}").acquire()
                    states = iter(both.watch(f"{name}/{number}"))
                    if next(states).holders:
                        break
                broker.send_signal(signal.SIGSTOP)
                began = time.monotonic()
                assert not next(states).holders
                assert time.monotonic() - began < 10
                broker.kill()
        finally:
            broker.kill()


def test_the_tls_server_name_has_no_port():
    names, context = queue.SimpleQueue(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.sni_callback = lambda _, name, __: names.put(name)
    with (
        server(lambda peer: context.wrap_socket(peer, server_side=True)) as port,
        lockbroker.Client(f"LocalHost:{port}", tls=True) as client,
        pytest.raises(lockbroker.UnavailableError, match="handshake"),
    ):
        client.health()
    assert names.get(timeout=PATIENCE) == "localhost"


def test_a_call_under_way_outlasts_a_goaway():
    def answer(state, event, peer):
        if isinstance(event, h2.events.StreamEnded):
            peer.sendall(state.data_to_send() + GoAwayFrame(0, event.stream_id).serialize())
            state.send_headers(event.stream_id, GRPC)
            state.send_data(event.stream_id, framed(pb.RevokeResponse(fencing_tokens=[7])))

    with server(http2(answer)) as port, lockbroker.Client(f"127.0.0.1:{port}") as client:
        assert client.revoke("name") == [7]


@pytest.mark.parametrize(
    ("headers", "body", "cause"),
    [
        ([(":status", "502")], b"<html>", "HTTP status '502'"),
        (GRPC, b"\0\0\0\0\1\xff", "does not speak gRPC"),
        (GRPC, b"\1\0\0\0\0", "compressed or too large"),
        (GRPC, b"", "no status"),
    ],
)
def test_a_strange_answer_names_its_cause(headers, body, cause):
    def answer(state, event, _):
        if isinstance(event, h2.events.StreamEnded):
            state.send_headers(event.stream_id, headers)
            state.send_data(event.stream_id, body, end_stream=True)

    with (
        server(http2(answer)) as port,
        lockbroker.Client(f"127.0.0.1:{port}") as client,
        pytest.raises(lockbroker.UnavailableError, match=cause),
    ):
        client.inspect("name")


def test_another_kind_of_server_is_named_as_such():
    def answer(peer):
        peer.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
        while peer.recv(1 << 16):
            pass

    with (
        server(answer) as port,
        lockbroker.Client(f"127.0.0.1:{port}") as client,
        pytest.raises(lockbroker.UnavailableError, match="another kind of server"),
    ):
        client.health()


def test_each_request_carries_its_callers_trace():
    seen = []

    def refuse(state, event, _):
        if isinstance(event, h2.events.RequestReceived):
            seen.append(dict(event.headers).get("traceparent"))
        elif isinstance(event, h2.events.DataReceived) and event.data:
            if not event.stream_ended:
                seen[-1] = pb.MultiplexRequest.FromString(event.data[5:]).requests[0].traceparent
            trailers = [("grpc-status", "7"), ("lockbroker-reason", "REASON_DENIED")]
            state.send_headers(event.stream_id, GRPC + trailers, end_stream=True)

    tracer, expected = TracerProvider(shutdown_on_exit=False).get_tracer("test"), []
    with server(http2(refuse)) as port, lockbroker.Client(f"127.0.0.1:{port}") as client:
        lock = client.lock("name")
        for call in (lock.acquire, lock.acquire, lambda: client.inspect("name")):
            with tracer.start_as_current_span("request") as span:
                with pytest.raises(lockbroker.DeniedError):
                    call()
                ids = span.get_span_context()
                expected.append(f"00-{ids.trace_id:032x}-{ids.span_id:016x}-{ids.trace_flags:02x}")
    assert seen == expected


def test_the_log_is_silent_until_a_fault_and_then_short(caplog):
    caplog.set_level(logging.DEBUG, "lockbroker")
    with contextlib.ExitStack() as broker:
        address = broker.enter_context(dev_broker()).replace("127.0.0.1", "localhost")
        client = lockbroker.Client(address, ttl=2)
        leases = [client.lock(f"logged\n{number}").acquire() for number in range(200)]
        assert address not in caplog.text
    with client:
        assert all(lease.wait_lost(PATIENCE) for lease in leases)
        eventually(lambda: "was lost" in caplog.text)
    lines = [line for line in caplog.messages if address in line]
    assert len(lines) == 3  # the broker, a retry and a loss
    assert "\n" not in "".join(lines)
