"""Plays the Go state machine's transcripts, so that the two machines cannot drift apart.

The format is described in clientsdk/go/protocol/transcript_test.go.
"""

import re
from pathlib import Path

import pytest

from lockbroker._protocol import actions
from lockbroker._protocol.machine import Machine
from lockbroker._protocol.rules import set_duration, to_seconds
from lockbroker.v1 import lock_pb2 as pb

SOURCE = (Path(__file__).parents[2] / "go/protocol/machine_test.go").read_text()


def transcripts():
    """Reads `name = prefix + `…`` and `"name": prefix + `…``, in order."""
    prefixes = {}
    pattern = r'(?:(\w+) += |"([^"\n]+)": )(?:(\w+) \+ )?`([^`]*)`'
    found = re.findall(pattern, SOURCE)
    assert len(found) == SOURCE.count("`") // 2 > 0
    for constant, title, prefix, text in found:
        text = (prefixes[prefix] if prefix else "") + text
        if constant:
            prefixes[constant] = text
        else:
            yield pytest.param(text, id=title)


@pytest.mark.parametrize("transcript", list(transcripts()))
def test_transcript(transcript):
    player = Player()
    for line in transcript.strip().splitlines():
        given, _, expected = line.partition("=>")
        assert player.step(*given.split()) == expected.strip(), line


def seconds(text):
    return int(text) / 1000


def milliseconds(time):
    return round(time * 1000)


def reason(name="UNSPECIFIED"):
    return pb.Reason.Value(f"REASON_{name}")


def promise(heartbeat, valid_for=None):
    message = pb.Promise(heartbeat=int(heartbeat))
    if valid_for is not None:
        set_duration(message.valid_for, seconds(valid_for))
    return message


def response(event, arguments):
    match event:
        case "unknown":
            return pb.AcquireResponse()
        case "queued":
            fields = {"position": int(arguments[0])}
        case "granted":
            token = int(arguments[2]) if arguments[2:] else 7
            fields = {"fencing_token": token, "ticket": b"T", "can_downgrade": token == 7}
            fields["promise"] = promise(*arguments[:2])
        case "renewed":
            fields = promise(*arguments)
        case "lost":
            fields = {"reason": reason(*arguments)}
        case _:
            fields = {}
    return pb.AcquireResponse(**{event: fields})


def show_request(message):
    if message.release or message.downgrade:
        return "release" if message.release else "downgrade"
    if message.heartbeat:
        return f"heartbeat {message.heartbeat}"
    text, resume = message.lease_id.decode(), message.resume
    if message.HasField("wait"):
        text += f" wait={milliseconds(to_seconds(message.wait))}"
    if message.HasField("resume"):
        text += f" resume={resume.attempt}"
    if resume.ticket:
        text += f" {resume.ticket.decode()}={milliseconds(to_seconds(resume.remaining))}"
    return text + (" shared" if message.mode == pb.MODE_SHARED else "")


class Player:
    def step(self, time, event, *arguments):
        if event == "start":
            return self.show(self.start(seconds(time), dict(a.split("=") for a in arguments)))
        machine, stream = self.machine, self.stream
        if event.startswith("#"):
            stream, event, *arguments = int(event[1:]), *arguments
        # Times are floats, so a moment that is meant to be exact is taken as just past.
        self.slack += 1e-9
        now = seconds(time) + self.slack
        match event:
            case "wake" | "late":
                assert event == "late" or milliseconds(machine.wake_at()) == int(time)
                return self.show(machine.wake(now))
            case "held?":
                return str(machine.held(now)).lower()
            case "release":
                return self.show(machine.release(now))
            case "downgrade":
                allowed = machine.held(now) and machine.grant.can_downgrade
                return self.show(machine.downgrade(now)) or ("" if allowed else "refused")
            case "end":
                return self.show(machine.ended(now, stream, reason(*arguments)))
        return self.show(machine.receive(now, stream, response(event, arguments)))

    def start(self, now, settings):
        request = pb.AcquireRequest(name="x")
        set_duration(request.ttl, seconds(settings.get("ttl", 1000)))
        if "wait" in settings:
            set_duration(request.wait, seconds(settings["wait"]))
        lease_ids = iter(b"ABCDEFGH")
        self.machine = Machine(request, lambda: bytes([next(lease_ids)]), lambda: 0)
        self.machine.addresses, self.slack = int(settings.get("brokers", 1)), 0
        return self.machine.start(now, 0)

    def show(self, todo):
        return ", ".join(self.show_one(action) + self.show_reason(action) for action in todo)

    def show_reason(self, action):
        why = getattr(action, "reason", None)
        return f" {pb.Reason.Name(why).removeprefix('REASON_')}" if why else ""

    def show_one(self, action):
        match action:
            case actions.Open(stream, address, message):
                self.stream = stream
                return f"open @{address} {show_request(message)}"
            case actions.Send(message):
                return show_request(message)
            case actions.Close(silent):
                return "close silent" if silent else "close"
            case actions.Queued(position):
                return f"queued {position}"
            case actions.Granted():
                return f"granted until {milliseconds(self.machine.deadline)}"
            case actions.Extended():
                return f"until {milliseconds(self.machine.deadline)}"
            case actions.Done(outcome):
                return f"done {outcome.name.lower()}"
        return type(action).__name__.lower()
