// Plays the transcripts that all SDKs share. clientsdk/testdata/README.md has their format.

import assert from "node:assert/strict";

import { AcquireRequest, Mode, Policy, Reason } from "../build/src/generated/lockbroker/v1/lock.js";
import { toDuration, toMs } from "../build/src/protocol/duration.js";
import { Machine } from "../build/src/protocol/machine.js";
import { State } from "../build/src/protocol/state.js";

export function play(lines) {
  let machine, latest;
  for (const line of lines) {
    const [left, want] = line.split("=>").map((part) => part.trim());
    const [time, ...words] = left.split(/ +/);
    const now = Number(time);
    const stream = words[0].startsWith("#") ? Number(words.shift().slice(1)) : latest;
    if (words[0] === "start") machine = newMachine(words.slice(1));
    if (words[0] === "wake") assert.equal(machine.wakeAt, now, line);
    const actions = words[0].endsWith("?") ? [] : feed(machine, now, stream, words);
    latest = actions.findLast(({ kind }) => kind === "open")?.stream ?? latest;
    let got = actions.map((action) => show(machine, action)).join(", ");
    if (words[0] === "held?") got = held(machine, now);
    if (words[0] === "maximum?") got = machine.hold.atMaximum;
    if (words[0] === "downgrade" && !(held(machine, now) && machine.hold.grant.canDowngrade)) got ||= "refused";
    assert.equal(`${left} => ${got}`, `${left} => ${want}`);
  }
}

export function held(machine, now) {
  return machine.state === State.Holding && now < machine.hold.deadline;
}

/** Reads words of the forms KEY=VALUE and FLAG. */
function settingsOf(words) {
  return Object.fromEntries(words.map((word) => [...word.split("="), true]));
}

export function newMachine(words) {
  const { ttl = 1000, wait = Infinity, brokers = 1, random = 0, unfair, reached = false } = settingsOf(words);
  const { min, max, scope } = settingsOf(words);
  const duration = (ms) => (typeof ms === "string" ? toDuration(Number(ms)) : undefined);
  let ids = 0;
  return new Machine({
    request: AcquireRequest.create({
      name: "x",
      policy: unfair && Policy.UNFAIR,
      minHold: duration(min),
      maxHold: duration(max),
      scope: scope && { holds: [{ name: "y" }], givesUpIn: duration(scope) },
    }),
    ttl: Number(ttl),
    wait: Number(wait),
    brokers: { count: Number(brokers), reached },
    newLeaseId: () => Buffer.from(String.fromCharCode(65 + ids++)),
    random: () => random / 100,
  });
}

export function feed(machine, now, stream, [input, ...args]) {
  if (input === "late") return machine.wake(now);
  if (input === "end") return machine.ended(now, stream, reason(args[0]), Number(args[1] ?? 0));
  if (["start", "wake", "release", "downgrade", "exit", "abandon"].includes(input)) return machine[input](now);
  return machine.receive(now, stream, response(input, args));
}

function reason(name = "UNSPECIFIED") {
  assert.ok(name in Reason, name);
  return Reason[name];
}

function response(kind, args) {
  const { bookmark: mark = "", progressing = false, durable = false } = settingsOf(args);
  const bookmark = Buffer.from(mark);
  const [first, validFor, token = "7"] = args.filter((arg) => !/^(bookmark=|progressing|durable)/.test(arg));
  const promise = () => ({ heartbeat: BigInt(first), validFor: validFor && toDuration(Number(validFor)), progressing });
  const values = {
    queued: () => ({ position: Number(first), bookmark }),
    granted: () => ({
      fencingToken: BigInt(token),
      promise: promise(),
      ticket: Buffer.from("T"),
      canDowngrade: token === "7",
      bookmark,
      durable,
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
    open: () => `open @${action.tried} ${showFirst(action.message)}`,
    send: () => showLater(action.message),
    close: () => (action.silent ? "close silent" : "close"),
    queued: () => `queued ${action.position}`,
    granted: () => `granted until ${machine.hold.deadline}`,
    extended: () => `until ${machine.hold.deadline}`,
    done: () => `done ${action.outcome}`,
  };
  return (text[action.kind]?.() ?? action.kind) + (action.reason ? ` ${Reason[action.reason]}` : "");
}

const wholeMs = (duration) => Math.floor(toMs(duration));

function showLater({ release, downgrade, heartbeat, shortenTtl }) {
  if (release) return "release";
  if (downgrade) return "downgrade";
  return `heartbeat ${heartbeat}${shortenTtl ? ` ttl=${wholeMs(shortenTtl)}` : ""}`;
}

function showFirst({ leaseId, wait, release, mode, minHold, maxHold, scope, resume = {} }) {
  const { attempt, ticket, remaining, heldFor, bookmark } = resume;
  const parts = [
    leaseId,
    wait && `wait=${wholeMs(wait)}`,
    attempt && `resume=${attempt}`,
    ticket?.length && `${ticket}${remaining ? `=${wholeMs(remaining)}` : ""}`,
    release && "release",
    heldFor && `held=${wholeMs(heldFor)}`,
    bookmark?.length && `bookmark=${bookmark}`,
    mode === Mode.SHARED && "shared",
    minHold && `min=${wholeMs(minHold)}`,
    maxHold && `max=${wholeMs(maxHold)}`,
    scope && `scope${scope.givesUpIn ? `=${wholeMs(scope.givesUpIn)}` : ""}`,
  ];
  return parts.filter(Boolean).join(" ");
}
