"""One broker, and the connections to it."""

import os
import time
from typing import Protocol
from urllib.parse import quote

import grpc

from lockbroker._address import Address
from lockbroker._security import Security
from lockbroker._tasks import Tasks
from lockbroker.v1.lock_pb2_grpc import LockServiceStub

# Retries within this time of a failed dial share its failure, so that thousands of leases do not
# each dial a dead broker.
_REDIAL_AFTER = 0.02

_OPTIONS = (
    ("grpc.use_local_subchannel_pool", 1),  # so that a new channel is a new connection
    ("grpc.enable_retries", 0),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_channelz", 0),
    ("grpc.http2.bdp_probe", 0),  # It costs a ping for most messages.
    ("grpc.max_receive_message_length", 64 << 20),  # A page of a listing can pass 4 MiB.
    ("grpc.min_reconnect_backoff_ms", 3000),  # Despite its name, the time allowed to connect.
)
# Leases have heartbeats. This finds the dead connection under a watch. A Unix socket must not have
# it, as closing one frees its locks.
_KEEPALIVE = (
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 5000),
    ("grpc.http2.max_pings_without_data", 0),
)


class Retirable(Protocol):
    def retire(self) -> None: ...


class Endpoint:
    def __init__(self, address: Address, target: Address, security: Security, tasks: Tasks) -> None:
        self.address = address  # as configured
        self.target = target  # as dialled
        self.security = security
        self.tasks = tasks
        self.current: Connection | None = None  # what new calls use

    def __str__(self) -> str:
        same = self.target == self.address
        return str(self.address) if same else f"{self.address} ({self.target})"

    def connection(self, retry: bool = False) -> "Connection":
        """One that has failed is replaced: gRPC would not dial yet, though the broker is back."""
        old = self.current
        if old and old.has_failed() and (not retry or time.monotonic() >= old.redial_at):
            self.retire()
        self.current = self.current or Connection(self, self._dial())
        return self.current

    def retire(self) -> None:
        old, self.current = self.current, None
        if old and old.shared:
            old.shared.retire()
        if old:
            old.close_if_unused()

    def _dial(self) -> grpc.aio.Channel:
        if path := self.target.path:  # A broker speaks TLS over TCP only.
            options = (*_OPTIONS, ("grpc.default_authority", "localhost"))
            return grpc.aio.insecure_channel(f"unix://{quote(os.fsencode(path))}", options)
        ip = self.target.ip
        target = f"ipv{ip.version}:{quote(str(self.target), '[]:')}" if ip else f"dns:{self.target}"
        if credentials := self.security.credentials():
            name = ("grpc.ssl_target_name_override", str(self.address))
            return grpc.aio.secure_channel(target, credentials, (*_OPTIONS, *_KEEPALIVE, name))
        name = ("grpc.default_authority", str(self.address))
        return grpc.aio.insecure_channel(target, (*_OPTIONS, *_KEEPALIVE, name))


class Connection:
    """It closes once it is no longer current and its last call has ended."""

    def __init__(self, endpoint: Endpoint, channel: grpc.aio.Channel) -> None:
        self.endpoint = endpoint
        self.channel = channel
        self.stub = LockServiceStub(channel)
        self.redial_at = time.monotonic() + _REDIAL_AFTER
        self.calls = 0  # each ends with `done`
        self.shared: Retirable | None = None  # the call that new leases use
        self._closed = False

    def has_failed(self) -> bool:
        return self.channel.get_state() is grpc.ChannelConnectivity.TRANSIENT_FAILURE

    async def connect(self) -> bool:
        while (state := self.channel.get_state(True)) is not grpc.ChannelConnectivity.READY:
            if state is grpc.ChannelConnectivity.TRANSIENT_FAILURE:
                return False
            await self.channel.wait_for_state_change(state)
        return True

    def distrust(self) -> None:
        """Gives later calls a new connection, as this one has been silent."""
        if self.endpoint.current is self:
            self.endpoint.retire()

    def done(self) -> None:
        self.calls -= 1
        self.close_if_unused()

    def close_if_unused(self) -> None:
        if self.calls == 0 and self.endpoint.current is not self and not self._closed:
            self._closed = True
            self.endpoint.tasks.spawn(self.channel.close(None))
