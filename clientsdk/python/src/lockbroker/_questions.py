"""What each call that takes no lock sends, and what its answers mean."""

from lockbroker._endpoint import HEALTH_CHECK, SERVING
from lockbroker._request import MAX_NAME, check_name, check_number, check_text
from lockbroker._round import Question
from lockbroker._wire import SERVICE, Failure, to_contender, to_state
from lockbroker.state import Contender, LockState
from lockbroker.v1 import lock_pb2 as pb


def inspect(name: str) -> Question[LockState]:
    def read(data: bytes) -> LockState:
        return to_state(pb.InspectResponse.FromString(data).lock)

    request = pb.InspectRequest(name=check_name(name))
    return Question(SERVICE + "Inspect", name, request.SerializeToString, read)


def page(prefix: str, token: str) -> Question[pb.ListResponse]:
    request = pb.ListRequest(prefix=check_text("prefix", prefix, MAX_NAME), page_token=token)
    read = pb.ListResponse.FromString
    return Question(SERVICE + "List", prefix, request.SerializeToString, read)


def check(name: str, token: int) -> Question[bool]:
    def read(data: bytes) -> bool:
        return pb.CheckResponse.FromString(data).current

    request = pb.CheckRequest(name=check_name(name), fencing_token=check_number("token", token, 63))
    return Question(SERVICE + "Check", name, request.SerializeToString, read)


def revoke(name: str, token: int | None) -> Question[list[int]]:
    def read(data: bytes) -> list[int]:
        return list(pb.RevokeResponse.FromString(data).fencing_tokens)

    path, request = SERVICE + "Revoke", pb.RevokeRequest(name=check_name(name))
    if token is None:  # A repeat could hit the next holder.
        return Question(path, name, request.SerializeToString, read, "at most once")
    request.fencing_token = check_number("token", token, 63)
    return Question(path, name, request.SerializeToString, read)


def health() -> Question[None]:
    def read(data: bytes) -> Failure | None:
        if data != SERVING:
            return Failure("it cannot grant: it has no ZooKeeper, or is stopping")
        return None

    return Question(HEALTH_CHECK, "", bytes, read)


def watch(name: str) -> Question[LockState]:
    def read(data: bytes) -> LockState:
        return to_state(pb.WatchResponse.FromString(data).lock)

    request = pb.WatchRequest(name=check_name(name))
    return Question(SERVICE + "Watch", name, request.SerializeToString, read, "stream")


def follow_leader(name: str) -> Question[Contender | None]:
    def read(data: bytes) -> Contender | None:
        response = pb.FollowLeaderResponse.FromString(data)
        return to_contender(response.leader) if response.HasField("leader") else None

    request = pb.FollowLeaderRequest(name=check_name(name))
    return Question(SERVICE + "FollowLeader", name, request.SerializeToString, read, "stream")
