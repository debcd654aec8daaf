"""Plays the transcripts that all SDKs share. clientsdk/testdata/README.md has the format."""

from fractions import Fraction
from types import SimpleNamespace

import pytest
from conftest import TESTDATA

from lockbroker._protocol import actions, rules
from lockbroker._protocol.machine import Machine
from lockbroker._protocol.rules import set_duration, to_seconds
from lockbroker.v1 import lock_pb2 as pb

FLAGS = ("progressing", "durable")


@pytest.fixture(autouse=True)
def _exact_times(monkeypatch):
    """Transcripts try the very moment of each limit, where floats would round either way."""
    for name, value in vars(rules).items():
        if isinstance(value, float) and value != rules.NEVER:
            monkeypatch.setattr(rules, name, Fraction(str(value)))
    monkeypatch.setattr(rules, "to_seconds", lambda span: Fraction(span.ToNanoseconds(), 10**9))


def transcripts():
    files = sorted(TESTDATA.glob("transcripts*.txt"))
    for paragraph in "\n\n".join(file.read_text() for file in files).split("\n\n"):
        if lines := [line for line in paragraph.splitlines() if not line.startswith("#")]:
            yield pytest.param(lines[1:], id=lines[0])


@pytest.mark.parametrize("transcript", list(transcripts()))
def test_transcript(transcript):
    player = Player()
    for line in transcript:
        given, _, expected = line.partition("=>")
        assert player.step(*given.split()) == expected.strip(), line


def seconds(text):
    return Fraction(int(text), 1000)


def milliseconds(time):
    return round(time * 1000)


def reason(name="UNSPECIFIED"):
    return pb.Reason.Value(f"REASON_{name}")


def settings_of(words):
    return dict(word.partition("=")[::2] for word in words)


def promise(heartbeat, valid_for=None):
    message = pb.Promise(heartbeat=int(heartbeat))
    if valid_for is not None:
        set_duration(message.valid_for, seconds(valid_for))
    return message


def response(event, words):
    arguments = [word for word in words if "=" not in word and word not in FLAGS]
    match event:
        case "unknown":
            return pb.AcquireResponse()
        case "queued":
            fields = {"position": int(arguments[0])}
        case "granted":
            token = int(arguments[2]) if arguments[2:] else 7
            fields = {"fencing_token": token, "ticket": b"T", "can_downgrade": token == 7}
            fields |= {"promise": promise(*arguments[:2]), "durable": "durable" in words}
        case "renewed":
            fields = promise(*arguments)
        case "lost":
            fields = {"reason": reason(*arguments)}
        case _:
            fields = {}
    message = pb.AcquireResponse(**{event: fields})
    if bookmark := settings_of(words).get("bookmark"):
        getattr(message, event).bookmark = bookmark.encode()
    if "progressing" in words:
        message.renewed.progressing = True
    return message


def show_request(message):
    def span(label, parent, field):
        present = parent.HasField(field)
        return f"{label}={milliseconds(to_seconds(getattr(parent, field)))}" if present else ""

    if message.heartbeat:
        return f"heartbeat {message.heartbeat}" + span(" ttl", message, "shorten_ttl")
    if not message.lease_id:
        return "release" if message.release else "downgrade"
    resume = message.resume
    parts = [
        message.lease_id.decode(),
        span("wait", message, "wait"),
        message.HasField("resume") and f"resume={resume.attempt}",
        resume.ticket.decode() + span("", resume, "remaining"),
        message.release and "release",
        span("held", resume, "held_for"),
        resume.bookmark and f"bookmark={resume.bookmark.decode()}",
        message.mode == pb.MODE_SHARED and "shared",
        span("min", message, "min_hold"),
        span("max", message, "max_hold"),
        message.scope.holds and "scope" + span("", message.scope, "gives_up_in"),
    ]
    return " ".join(filter(None, parts))


class Player:
    def step(self, time, event, *arguments):
        if event == "start":
            return self.show(self.start(seconds(time), settings_of(arguments)))
        machine, stream = self.machine, self.stream
        if event.startswith("#"):
            stream, event, *arguments = int(event[1:]), *arguments
        now = seconds(time)
        match event:
            case "wake" | "late":
                assert event == "late" or milliseconds(machine.wake_at()) == int(time)
                return self.show(machine.wake(now))
            case "held?":
                return str(machine.held(now)).lower()
            case "maximum?":
                return str(machine.is_at_maximum()).lower()
            case "release" | "exit" | "abandon":
                return self.show(getattr(machine, event)(now))
            case "downgrade":
                allowed = machine.held(now) and machine.grant.can_downgrade
                return self.show(machine.downgrade(now)) or ("" if allowed else "refused")
            case "end":
                delay = seconds(arguments[1]) if arguments[1:] else 0
                return self.show(machine.ended(now, stream, reason(*arguments[:1]), delay))
        return self.show(machine.receive(now, stream, response(event, arguments)))

    def start(self, now, settings):
        request = pb.AcquireRequest(name="x")
        set_duration(request.ttl, seconds(settings.get("ttl", 1000)))
        for key, field in {"wait": "wait", "min": "min_hold", "max": "max_hold"}.items():
            if key in settings:
                set_duration(getattr(request, field), seconds(settings[key]))
        scope = pb.Scope(holds=[{"name": "y"}]) if "scope" in settings else None
        if settings.get("scope"):
            set_duration(scope.gives_up_in, seconds(settings["scope"]))
        if "unfair" in settings:
            request.policy = pb.POLICY_UNFAIR
        lease_ids = iter(b"ABCDEFGH")
        client = SimpleNamespace(
            count_brokers=lambda: int(settings.get("brokers", 1)),
            has_reached_a_broker=lambda: "reached" in settings,
            new_lease_id=lambda: bytes([next(lease_ids)]),
            random=lambda: Fraction(int(settings.get("random", 0)), 100),
        )
        self.machine = Machine(request, scope, client)
        return self.machine.start(now)

    def show(self, todo):
        return ", ".join(self.show_one(action) + self.show_reason(action) for action in todo)

    def show_reason(self, action):
        why = getattr(action, "reason", None)
        return f" {pb.Reason.Name(why).removeprefix('REASON_')}" if why else ""

    def show_one(self, action):
        match action:
            case actions.Open(stream, tried, message):
                self.stream = stream
                return f"open @{tried} {show_request(message)}"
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
