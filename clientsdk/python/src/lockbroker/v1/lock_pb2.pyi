from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Policy(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    POLICY_UNSPECIFIED: _ClassVar[Policy]
    POLICY_FAIR: _ClassVar[Policy]
    POLICY_UNFAIR: _ClassVar[Policy]

class Mode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MODE_UNSPECIFIED: _ClassVar[Mode]
    MODE_EXCLUSIVE: _ClassVar[Mode]
    MODE_SHARED: _ClassVar[Mode]

class Reason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REASON_UNSPECIFIED: _ClassVar[Reason]
    REASON_BUSY: _ClassVar[Reason]
    REASON_INVALID_REQUEST: _ClassVar[Reason]
    REASON_LIMIT_EXCEEDED: _ClassVar[Reason]
    REASON_NO_ZOOKEEPER: _ClassVar[Reason]
    REASON_BROKER_STOPPING: _ClassVar[Reason]
    REASON_SESSION_LOST: _ClassVar[Reason]
    REASON_HOLDER_UNREACHABLE: _ClassVar[Reason]
    REASON_KIND_MISMATCH: _ClassVar[Reason]
    REASON_LEASE_EXPIRED: _ClassVar[Reason]
    REASON_REVOKED: _ClassVar[Reason]
    REASON_ZNODE_DELETED: _ClassVar[Reason]
    REASON_UNAUTHENTICATED: _ClassVar[Reason]
    REASON_DENIED: _ClassVar[Reason]
    REASON_INTERNAL: _ClassVar[Reason]

class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    KIND_UNSPECIFIED: _ClassVar[Kind]
    KIND_LOCK: _ClassVar[Kind]
    KIND_SEMAPHORE: _ClassVar[Kind]
    KIND_ELECTION: _ClassVar[Kind]
POLICY_UNSPECIFIED: Policy
POLICY_FAIR: Policy
POLICY_UNFAIR: Policy
MODE_UNSPECIFIED: Mode
MODE_EXCLUSIVE: Mode
MODE_SHARED: Mode
REASON_UNSPECIFIED: Reason
REASON_BUSY: Reason
REASON_INVALID_REQUEST: Reason
REASON_LIMIT_EXCEEDED: Reason
REASON_NO_ZOOKEEPER: Reason
REASON_BROKER_STOPPING: Reason
REASON_SESSION_LOST: Reason
REASON_HOLDER_UNREACHABLE: Reason
REASON_KIND_MISMATCH: Reason
REASON_LEASE_EXPIRED: Reason
REASON_REVOKED: Reason
REASON_ZNODE_DELETED: Reason
REASON_UNAUTHENTICATED: Reason
REASON_DENIED: Reason
REASON_INTERNAL: Reason
KIND_UNSPECIFIED: Kind
KIND_LOCK: Kind
KIND_SEMAPHORE: Kind
KIND_ELECTION: Kind

class AcquireRequest(_message.Message):
    __slots__ = ("name", "policy", "wait", "ttl", "owner", "mode", "release", "heartbeat", "downgrade", "names", "permits", "campaign", "lease_id", "resume", "free_on_close", "shorten_ttl", "min_hold", "max_hold", "scope")
    NAME_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    TTL_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    HEARTBEAT_FIELD_NUMBER: _ClassVar[int]
    DOWNGRADE_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    PERMITS_FIELD_NUMBER: _ClassVar[int]
    CAMPAIGN_FIELD_NUMBER: _ClassVar[int]
    LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    RESUME_FIELD_NUMBER: _ClassVar[int]
    FREE_ON_CLOSE_FIELD_NUMBER: _ClassVar[int]
    SHORTEN_TTL_FIELD_NUMBER: _ClassVar[int]
    MIN_HOLD_FIELD_NUMBER: _ClassVar[int]
    MAX_HOLD_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    name: str
    policy: Policy
    wait: _duration_pb2.Duration
    ttl: _duration_pb2.Duration
    owner: str
    mode: Mode
    release: bool
    heartbeat: int
    downgrade: bool
    names: _containers.RepeatedScalarFieldContainer[str]
    permits: int
    campaign: Campaign
    lease_id: bytes
    resume: Resume
    free_on_close: bool
    shorten_ttl: _duration_pb2.Duration
    min_hold: _duration_pb2.Duration
    max_hold: _duration_pb2.Duration
    scope: Scope
    def __init__(self, name: _Optional[str] = ..., policy: _Optional[_Union[Policy, str]] = ..., wait: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., ttl: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., owner: _Optional[str] = ..., mode: _Optional[_Union[Mode, str]] = ..., release: bool = ..., heartbeat: _Optional[int] = ..., downgrade: bool = ..., names: _Optional[_Iterable[str]] = ..., permits: _Optional[int] = ..., campaign: _Optional[_Union[Campaign, _Mapping]] = ..., lease_id: _Optional[bytes] = ..., resume: _Optional[_Union[Resume, _Mapping]] = ..., free_on_close: bool = ..., shorten_ttl: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., min_hold: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., max_hold: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., scope: _Optional[_Union[Scope, _Mapping]] = ...) -> None: ...

class Scope(_message.Message):
    __slots__ = ("holds", "blocked", "gives_up_in")
    HOLDS_FIELD_NUMBER: _ClassVar[int]
    BLOCKED_FIELD_NUMBER: _ClassVar[int]
    GIVES_UP_IN_FIELD_NUMBER: _ClassVar[int]
    holds: _containers.RepeatedCompositeFieldContainer[HeldLock]
    blocked: bool
    gives_up_in: _duration_pb2.Duration
    def __init__(self, holds: _Optional[_Iterable[_Union[HeldLock, _Mapping]]] = ..., blocked: bool = ..., gives_up_in: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class HeldLock(_message.Message):
    __slots__ = ("name", "fencing_token")
    NAME_FIELD_NUMBER: _ClassVar[int]
    FENCING_TOKEN_FIELD_NUMBER: _ClassVar[int]
    name: str
    fencing_token: int
    def __init__(self, name: _Optional[str] = ..., fencing_token: _Optional[int] = ...) -> None: ...

class Deadlock(_message.Message):
    __slots__ = ("cycle",)
    CYCLE_FIELD_NUMBER: _ClassVar[int]
    cycle: _containers.RepeatedCompositeFieldContainer[DeadlockStep]
    def __init__(self, cycle: _Optional[_Iterable[_Union[DeadlockStep, _Mapping]]] = ...) -> None: ...

class DeadlockStep(_message.Message):
    __slots__ = ("name", "blocked_by")
    NAME_FIELD_NUMBER: _ClassVar[int]
    BLOCKED_BY_FIELD_NUMBER: _ClassVar[int]
    name: str
    blocked_by: str
    def __init__(self, name: _Optional[str] = ..., blocked_by: _Optional[str] = ...) -> None: ...

class AcquireLeaseRequest(_message.Message):
    __slots__ = ("name", "names", "ttl", "wait", "owner", "mode", "permits", "campaign", "min_hold", "max_hold", "lease_id", "first_attempt", "scope")
    NAME_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    TTL_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    PERMITS_FIELD_NUMBER: _ClassVar[int]
    CAMPAIGN_FIELD_NUMBER: _ClassVar[int]
    MIN_HOLD_FIELD_NUMBER: _ClassVar[int]
    MAX_HOLD_FIELD_NUMBER: _ClassVar[int]
    LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    FIRST_ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    name: str
    names: _containers.RepeatedScalarFieldContainer[str]
    ttl: _duration_pb2.Duration
    wait: _duration_pb2.Duration
    owner: str
    mode: Mode
    permits: int
    campaign: Campaign
    min_hold: _duration_pb2.Duration
    max_hold: _duration_pb2.Duration
    lease_id: str
    first_attempt: bool
    scope: Scope
    def __init__(self, name: _Optional[str] = ..., names: _Optional[_Iterable[str]] = ..., ttl: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., wait: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., owner: _Optional[str] = ..., mode: _Optional[_Union[Mode, str]] = ..., permits: _Optional[int] = ..., campaign: _Optional[_Union[Campaign, _Mapping]] = ..., min_hold: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., max_hold: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., lease_id: _Optional[str] = ..., first_attempt: bool = ..., scope: _Optional[_Union[Scope, _Mapping]] = ...) -> None: ...

class AcquireLeaseResponse(_message.Message):
    __slots__ = ("lease", "fencing_token", "fencing_tokens", "valid_for", "waited")
    LEASE_FIELD_NUMBER: _ClassVar[int]
    FENCING_TOKEN_FIELD_NUMBER: _ClassVar[int]
    FENCING_TOKENS_FIELD_NUMBER: _ClassVar[int]
    VALID_FOR_FIELD_NUMBER: _ClassVar[int]
    WAITED_FIELD_NUMBER: _ClassVar[int]
    lease: str
    fencing_token: int
    fencing_tokens: _containers.RepeatedScalarFieldContainer[int]
    valid_for: _duration_pb2.Duration
    waited: _duration_pb2.Duration
    def __init__(self, lease: _Optional[str] = ..., fencing_token: _Optional[int] = ..., fencing_tokens: _Optional[_Iterable[int]] = ..., valid_for: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., waited: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class RenewLeaseRequest(_message.Message):
    __slots__ = ("lease",)
    LEASE_FIELD_NUMBER: _ClassVar[int]
    lease: str
    def __init__(self, lease: _Optional[str] = ...) -> None: ...

class RenewLeaseResponse(_message.Message):
    __slots__ = ("valid_for", "fencing_token")
    VALID_FOR_FIELD_NUMBER: _ClassVar[int]
    FENCING_TOKEN_FIELD_NUMBER: _ClassVar[int]
    valid_for: _duration_pb2.Duration
    fencing_token: int
    def __init__(self, valid_for: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., fencing_token: _Optional[int] = ...) -> None: ...

class ReleaseLeaseRequest(_message.Message):
    __slots__ = ("lease",)
    LEASE_FIELD_NUMBER: _ClassVar[int]
    lease: str
    def __init__(self, lease: _Optional[str] = ...) -> None: ...

class ReleaseLeaseResponse(_message.Message):
    __slots__ = ("was_held",)
    WAS_HELD_FIELD_NUMBER: _ClassVar[int]
    was_held: bool
    def __init__(self, was_held: bool = ...) -> None: ...

class Campaign(_message.Message):
    __slots__ = ("value",)
    VALUE_FIELD_NUMBER: _ClassVar[int]
    value: str
    def __init__(self, value: _Optional[str] = ...) -> None: ...

class Resume(_message.Message):
    __slots__ = ("attempt", "ticket", "remaining", "bookmark", "held_for")
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    TICKET_FIELD_NUMBER: _ClassVar[int]
    REMAINING_FIELD_NUMBER: _ClassVar[int]
    BOOKMARK_FIELD_NUMBER: _ClassVar[int]
    HELD_FOR_FIELD_NUMBER: _ClassVar[int]
    attempt: int
    ticket: bytes
    remaining: _duration_pb2.Duration
    bookmark: bytes
    held_for: _duration_pb2.Duration
    def __init__(self, attempt: _Optional[int] = ..., ticket: _Optional[bytes] = ..., remaining: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., bookmark: _Optional[bytes] = ..., held_for: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class AcquireResponse(_message.Message):
    __slots__ = ("queued", "granted", "renewed", "released", "lost", "downgraded", "move")
    QUEUED_FIELD_NUMBER: _ClassVar[int]
    GRANTED_FIELD_NUMBER: _ClassVar[int]
    RENEWED_FIELD_NUMBER: _ClassVar[int]
    RELEASED_FIELD_NUMBER: _ClassVar[int]
    LOST_FIELD_NUMBER: _ClassVar[int]
    DOWNGRADED_FIELD_NUMBER: _ClassVar[int]
    MOVE_FIELD_NUMBER: _ClassVar[int]
    queued: Queued
    granted: Granted
    renewed: Promise
    released: Released
    lost: Lost
    downgraded: Downgraded
    move: Move
    def __init__(self, queued: _Optional[_Union[Queued, _Mapping]] = ..., granted: _Optional[_Union[Granted, _Mapping]] = ..., renewed: _Optional[_Union[Promise, _Mapping]] = ..., released: _Optional[_Union[Released, _Mapping]] = ..., lost: _Optional[_Union[Lost, _Mapping]] = ..., downgraded: _Optional[_Union[Downgraded, _Mapping]] = ..., move: _Optional[_Union[Move, _Mapping]] = ...) -> None: ...

class Queued(_message.Message):
    __slots__ = ("position", "bookmark")
    POSITION_FIELD_NUMBER: _ClassVar[int]
    BOOKMARK_FIELD_NUMBER: _ClassVar[int]
    position: int
    bookmark: bytes
    def __init__(self, position: _Optional[int] = ..., bookmark: _Optional[bytes] = ...) -> None: ...

class Granted(_message.Message):
    __slots__ = ("fencing_token", "fencing_tokens", "promise", "ticket", "can_downgrade", "bookmark", "durable")
    FENCING_TOKEN_FIELD_NUMBER: _ClassVar[int]
    FENCING_TOKENS_FIELD_NUMBER: _ClassVar[int]
    PROMISE_FIELD_NUMBER: _ClassVar[int]
    TICKET_FIELD_NUMBER: _ClassVar[int]
    CAN_DOWNGRADE_FIELD_NUMBER: _ClassVar[int]
    BOOKMARK_FIELD_NUMBER: _ClassVar[int]
    DURABLE_FIELD_NUMBER: _ClassVar[int]
    fencing_token: int
    fencing_tokens: _containers.RepeatedScalarFieldContainer[int]
    promise: Promise
    ticket: bytes
    can_downgrade: bool
    bookmark: bytes
    durable: bool
    def __init__(self, fencing_token: _Optional[int] = ..., fencing_tokens: _Optional[_Iterable[int]] = ..., promise: _Optional[_Union[Promise, _Mapping]] = ..., ticket: _Optional[bytes] = ..., can_downgrade: bool = ..., bookmark: _Optional[bytes] = ..., durable: bool = ...) -> None: ...

class Promise(_message.Message):
    __slots__ = ("heartbeat", "valid_for", "progressing")
    HEARTBEAT_FIELD_NUMBER: _ClassVar[int]
    VALID_FOR_FIELD_NUMBER: _ClassVar[int]
    PROGRESSING_FIELD_NUMBER: _ClassVar[int]
    heartbeat: int
    valid_for: _duration_pb2.Duration
    progressing: bool
    def __init__(self, heartbeat: _Optional[int] = ..., valid_for: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., progressing: bool = ...) -> None: ...

class Released(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Lost(_message.Message):
    __slots__ = ("reason",)
    REASON_FIELD_NUMBER: _ClassVar[int]
    reason: Reason
    def __init__(self, reason: _Optional[_Union[Reason, str]] = ...) -> None: ...

class Downgraded(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Move(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class MultiplexRequest(_message.Message):
    __slots__ = ("requests",)
    REQUESTS_FIELD_NUMBER: _ClassVar[int]
    requests: _containers.RepeatedCompositeFieldContainer[ChannelRequest]
    def __init__(self, requests: _Optional[_Iterable[_Union[ChannelRequest, _Mapping]]] = ...) -> None: ...

class ChannelRequest(_message.Message):
    __slots__ = ("channel", "message", "traceparent", "tracestate")
    CHANNEL_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    TRACEPARENT_FIELD_NUMBER: _ClassVar[int]
    TRACESTATE_FIELD_NUMBER: _ClassVar[int]
    channel: int
    message: AcquireRequest
    traceparent: str
    tracestate: str
    def __init__(self, channel: _Optional[int] = ..., message: _Optional[_Union[AcquireRequest, _Mapping]] = ..., traceparent: _Optional[str] = ..., tracestate: _Optional[str] = ...) -> None: ...

class MultiplexResponse(_message.Message):
    __slots__ = ("responses",)
    RESPONSES_FIELD_NUMBER: _ClassVar[int]
    responses: _containers.RepeatedCompositeFieldContainer[ChannelResponse]
    def __init__(self, responses: _Optional[_Iterable[_Union[ChannelResponse, _Mapping]]] = ...) -> None: ...

class ChannelResponse(_message.Message):
    __slots__ = ("channel", "message", "failure")
    CHANNEL_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    channel: int
    message: AcquireResponse
    failure: Failure
    def __init__(self, channel: _Optional[int] = ..., message: _Optional[_Union[AcquireResponse, _Mapping]] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("reason", "message", "lock", "retry_after", "deadlock")
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    LOCK_FIELD_NUMBER: _ClassVar[int]
    RETRY_AFTER_FIELD_NUMBER: _ClassVar[int]
    DEADLOCK_FIELD_NUMBER: _ClassVar[int]
    reason: Reason
    message: str
    lock: LockState
    retry_after: _duration_pb2.Duration
    deadlock: Deadlock
    def __init__(self, reason: _Optional[_Union[Reason, str]] = ..., message: _Optional[str] = ..., lock: _Optional[_Union[LockState, _Mapping]] = ..., retry_after: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., deadlock: _Optional[_Union[Deadlock, _Mapping]] = ...) -> None: ...

class LockState(_message.Message):
    __slots__ = ("name", "kind", "permits", "holders", "waiters", "holder_count", "waiter_count", "path")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    PERMITS_FIELD_NUMBER: _ClassVar[int]
    HOLDERS_FIELD_NUMBER: _ClassVar[int]
    WAITERS_FIELD_NUMBER: _ClassVar[int]
    HOLDER_COUNT_FIELD_NUMBER: _ClassVar[int]
    WAITER_COUNT_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    name: str
    kind: Kind
    permits: int
    holders: _containers.RepeatedCompositeFieldContainer[Contender]
    waiters: _containers.RepeatedCompositeFieldContainer[Contender]
    holder_count: int
    waiter_count: int
    path: str
    def __init__(self, name: _Optional[str] = ..., kind: _Optional[_Union[Kind, str]] = ..., permits: _Optional[int] = ..., holders: _Optional[_Iterable[_Union[Contender, _Mapping]]] = ..., waiters: _Optional[_Iterable[_Union[Contender, _Mapping]]] = ..., holder_count: _Optional[int] = ..., waiter_count: _Optional[int] = ..., path: _Optional[str] = ...) -> None: ...

class Contender(_message.Message):
    __slots__ = ("owner", "mode", "policy", "fencing_token", "since", "age", "value", "revoked", "foreign", "znode", "expires_in", "released", "waited", "waits_for")
    OWNER_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    FENCING_TOKEN_FIELD_NUMBER: _ClassVar[int]
    SINCE_FIELD_NUMBER: _ClassVar[int]
    AGE_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    REVOKED_FIELD_NUMBER: _ClassVar[int]
    FOREIGN_FIELD_NUMBER: _ClassVar[int]
    ZNODE_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_IN_FIELD_NUMBER: _ClassVar[int]
    RELEASED_FIELD_NUMBER: _ClassVar[int]
    WAITED_FIELD_NUMBER: _ClassVar[int]
    WAITS_FOR_FIELD_NUMBER: _ClassVar[int]
    owner: str
    mode: Mode
    policy: Policy
    fencing_token: int
    since: _timestamp_pb2.Timestamp
    age: _duration_pb2.Duration
    value: str
    revoked: bool
    foreign: bool
    znode: str
    expires_in: _duration_pb2.Duration
    released: bool
    waited: _duration_pb2.Duration
    waits_for: _containers.RepeatedCompositeFieldContainer[Wait]
    def __init__(self, owner: _Optional[str] = ..., mode: _Optional[_Union[Mode, str]] = ..., policy: _Optional[_Union[Policy, str]] = ..., fencing_token: _Optional[int] = ..., since: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., age: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., value: _Optional[str] = ..., revoked: bool = ..., foreign: bool = ..., znode: _Optional[str] = ..., expires_in: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., released: bool = ..., waited: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., waits_for: _Optional[_Iterable[_Union[Wait, _Mapping]]] = ...) -> None: ...

class Wait(_message.Message):
    __slots__ = ("name", "age")
    NAME_FIELD_NUMBER: _ClassVar[int]
    AGE_FIELD_NUMBER: _ClassVar[int]
    name: str
    age: _duration_pb2.Duration
    def __init__(self, name: _Optional[str] = ..., age: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class InspectRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class InspectResponse(_message.Message):
    __slots__ = ("lock",)
    LOCK_FIELD_NUMBER: _ClassVar[int]
    lock: LockState
    def __init__(self, lock: _Optional[_Union[LockState, _Mapping]] = ...) -> None: ...

class ListRequest(_message.Message):
    __slots__ = ("prefix", "page_size", "page_token")
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    prefix: str
    page_size: int
    page_token: str
    def __init__(self, prefix: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListResponse(_message.Message):
    __slots__ = ("locks", "next_page_token")
    LOCKS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    locks: _containers.RepeatedCompositeFieldContainer[LockState]
    next_page_token: str
    def __init__(self, locks: _Optional[_Iterable[_Union[LockState, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class WatchRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class WatchResponse(_message.Message):
    __slots__ = ("lock",)
    LOCK_FIELD_NUMBER: _ClassVar[int]
    lock: LockState
    def __init__(self, lock: _Optional[_Union[LockState, _Mapping]] = ...) -> None: ...

class FollowLeaderRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class FollowLeaderResponse(_message.Message):
    __slots__ = ("leader",)
    LEADER_FIELD_NUMBER: _ClassVar[int]
    leader: Contender
    def __init__(self, leader: _Optional[_Union[Contender, _Mapping]] = ...) -> None: ...

class CheckRequest(_message.Message):
    __slots__ = ("name", "fencing_token")
    NAME_FIELD_NUMBER: _ClassVar[int]
    FENCING_TOKEN_FIELD_NUMBER: _ClassVar[int]
    name: str
    fencing_token: int
    def __init__(self, name: _Optional[str] = ..., fencing_token: _Optional[int] = ...) -> None: ...

class CheckResponse(_message.Message):
    __slots__ = ("current",)
    CURRENT_FIELD_NUMBER: _ClassVar[int]
    current: bool
    def __init__(self, current: bool = ...) -> None: ...

class RevokeRequest(_message.Message):
    __slots__ = ("name", "fencing_token")
    NAME_FIELD_NUMBER: _ClassVar[int]
    FENCING_TOKEN_FIELD_NUMBER: _ClassVar[int]
    name: str
    fencing_token: int
    def __init__(self, name: _Optional[str] = ..., fencing_token: _Optional[int] = ...) -> None: ...

class RevokeResponse(_message.Message):
    __slots__ = ("fencing_tokens",)
    FENCING_TOKENS_FIELD_NUMBER: _ClassVar[int]
    fencing_tokens: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, fencing_tokens: _Optional[_Iterable[int]] = ...) -> None: ...
