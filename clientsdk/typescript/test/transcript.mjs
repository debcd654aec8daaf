// A transcript has a line for each input: "TIME INPUT => ACTIONS". Times are milliseconds, and the
// latest stream is meant unless the input starts with "#N". The inputs are
//
//   start [ttl=MS] [wait=MS] [brokers=N]     (ttl is 1000 unless given)
//   queued POSITION | granted HEARTBEAT VALID [TOKEN] | renewed HEARTBEAT [VALID]
//   lost REASON | released | downgraded | move | unknown | end [REASON]
//   release | downgrade | held?
//   wake      (must be just when the machine asked for it)
//   late      (a wake-up after a pause)

import assert from "node:assert/strict";
import { test } from "node:test";

import { AcquireRequest, Mode, Reason } from "../lib/generated/lockbroker/v1/lock.js";
import { toDuration, toMs } from "../lib/protocol/duration.js";
import { Machine } from "../lib/protocol/machine.js";

export function playAll(transcripts) {
  for (const [name, transcript] of Object.entries(transcripts)) test(name, () => play(transcript));
}

function play(transcript) {
  let machine, latest;
  for (const line of transcript.trim().split("\n")) {
    const [left, want] = line.split("=>").map((part) => part.trim());
    const [time, ...words] = left.split(" ");
    const now = Number(time);
    const stream = words[0].startsWith("#") ? Number(words.shift().slice(1)) : latest;
    if (words[0] === "start") machine = newMachine(words.slice(1));
    if (words[0] === "wake") assert.equal(machine.wakeAt, now, line);
    if (words[0] === "held?") {
      assert.equal(`${left} => ${machine.held(now)}`, `${left} => ${want}`);
      continue;
    }
    const actions = feed(machine, now, stream, words);
    latest = actions.findLast(({ kind }) => kind === "open")?.stream ?? latest;
    assert.equal(`${left} => ${actions.map((action) => show(machine, action)).join(", ")}`, `${left} => ${want}`);
  }
}

export function newMachine(words) {
  const { ttl = 1000, wait = Infinity, brokers = 1 } = Object.fromEntries(words.map((word) => word.split("=")));
  let ids = 0;
  return new Machine({
    request: AcquireRequest.create({ name: "x" }),
    ttl: Number(ttl),
    wait: Number(wait),
    addresses: Number(brokers),
    first: 0,
    newLeaseId: () => Buffer.from(String.fromCharCode(65 + ids++)),
    random: () => 0,
  });
}

export function feed(machine, now, stream, [input, ...args]) {
  if (input === "late") return machine.wake(now);
  if (input === "end") return machine.ended(now, stream, reason(args[0]));
  if (["start", "wake", "release", "downgrade"].includes(input)) return machine[input](now);
  return machine.receive(now, stream, response(input, ...args));
}

function reason(name = "UNSPECIFIED") {
  assert.ok(name in Reason, name);
  return Reason[name];
}

// Token 7, the default, can be downgraded.
function response(kind, first, validFor, token = "7") {
  const promise = () => ({ heartbeat: BigInt(first), validFor: validFor && toDuration(Number(validFor)) });
  const values = {
    queued: () => ({ position: Number(first) }),
    granted: () => ({
      fencingToken: BigInt(token),
      promise: promise(),
      ticket: Buffer.from("T"),
      canDowngrade: token === "7",
    }),
    renewed: promise,
    lost: () => ({ reason: reason(first) }),
    released: () => ({}),
    downgraded: () => ({}),
    move: () => ({}),
  };
  return kind === "unknown" ? {} : { event: { $case: kind, value: values[kind]() } };
}

function show(machine, action) {
  const text = {
    open: () => `open @${action.address} ${showRequest(action.message)}`,
    send: () => showRequest(action.message),
    close: () => (action.silent ? "close silent" : "close"),
    queued: () => `queued ${action.position}`,
    granted: () => `granted until ${machine.deadline}`,
    extended: () => `until ${machine.deadline}`,
    done: () => `done ${action.outcome}`,
  };
  return (text[action.kind]?.() ?? action.kind) + (action.reason ? ` ${Reason[action.reason]}` : "");
}

function showRequest({ release, downgrade, heartbeat, leaseId, wait, resume, mode }) {
  if (release) return "release";
  if (downgrade) return "downgrade";
  if (heartbeat) return `heartbeat ${heartbeat}`;
  const parts = [
    leaseId,
    wait && `wait=${toMs(wait)}`,
    resume && `resume=${resume.attempt}`,
    resume?.ticket.length && `${resume.ticket}=${toMs(resume.remaining)}`,
    mode === Mode.SHARED && "shared",
  ];
  return parts.filter(Boolean).join(" ");
}
