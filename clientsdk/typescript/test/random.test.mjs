import assert from "node:assert/strict";
import { test } from "node:test";

import { toMs } from "../build/src/protocol/duration.js";
import { feed, held, newMachine } from "./transcript.mjs";

test("the rules that keep a lock safe hold whatever a broker says, in any order", () => {
  let granted = 0;
  for (let seed = 1; seed <= 3000; seed++) {
    try {
      if (run(seed).granted) granted++;
    } catch (cause) {
      throw new Error(`seed ${seed}: ${cause.message}`, { cause });
    }
  }
  assert.ok(granted > 500, `only ${granted} runs reached a grant`);
});

function run(seed) {
  const below = (limit) => Math.floor(((seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32) * limit);
  const pick = (...choices) => choices[below(choices.length)];
  const ttl = pick(1000, 5000, 40_000);
  const durable = pick("", " durable");
  const waiting = [pick("", "wait=0", "wait=700"), pick("", "unfair"), pick("", "reached")];
  const machine = newMachine([`ttl=${ttl}`, pick("brokers=1", "brokers=3"), pick("", "", "max=2000"), ...waiting]);
  const seen = Object.assign(new Witness(), { ttl, durable });
  let now = 0;
  seen.note(now, machine.start(now));
  for (let step = 0; !seen.done; step++) {
    now += below(3) * below(150);
    const promise = `${Math.max(seen.heartbeat - below(2), 0)} ${pick(ttl, ttl, 300, 0)}${pick("", " progressing")}`;
    const why = pick(
      "UNSPECIFIED",
      "NO_ZOOKEEPER",
      "LEASE_EXPIRED",
      "ZNODE_DELETED",
      "REVOKED",
      "BUSY",
      "LIMIT_EXCEEDED",
      "LIMIT_EXCEEDED 200",
      "HOLDER_UNREACHABLE",
      "INVALID_REQUEST",
    );
    const rare = pick(
      `end ${why}`,
      `lost ${why}`,
      "move",
      "released",
      "downgraded",
      "downgrade",
      "release",
      pick("exit", "abandon"),
    );
    let input = pick("wake", "wake", "wake", "queued 1", `granted ${promise}${durable}`, `renewed ${promise}`, rare);
    // Left alone with no broker, all but a waiter must end.
    if (step === 60 && !seen.granted) input = "release";
    else if (step >= 60) [input, now] = ["wake", Math.max(now, machine.wakeAt)];

    const wasHeld = held(machine, now);
    const hadEnded = seen.granted && !wasHeld;
    seen.released ||= input === "release";
    seen.note(now, feed(machine, now, seen.stream, input.split(" ")));
    if (held(machine, now)) {
      assert.ok(!hadEnded, "a hold came back");
      assert.ok(seen.granted && !seen.lost && !seen.released, "it is held against what the caller knows");
      assert.ok(machine.hold.deadline <= seen.lastSend + seen.ttl, "the deadline is over ttl after the last send");
    } else {
      assert.ok(!wasHeld || seen.lost || seen.released, "a loss was not reported");
    }
    assert.ok(input !== "wake" || machine.wakeAt > now, "it asks to be woken in the past");
    assert.ok(seen.done || machine.wakeAt < Infinity, "it sleeps for ever");
    assert.ok(step < 1000, "it never ends");
  }
  return seen;
}

/** Checks actions as a driver and a broker would see them. */
class Witness {
  note(now, actions) {
    for (const action of actions) {
      assert.ok(!this.done, "an action after done");
      this[`on_${action.kind}`]?.(action, now);
    }
  }

  noteRelease() {
    assert.ok(!this.granted || this.released, "the caller's lock is released behind its back");
    this.releasedId = this.leaseId;
  }

  on_open({ stream, message: { leaseId, resume, release } }, now) {
    assert.ok(!this.open, "two streams at once");
    if (release && this.durable && leaseId === this.leaseId) this.noteRelease();
    assert.ok((leaseId === this.releasedId) === release, "a resume after release, or a repeat of none");
    assert.ok((leaseId === this.leaseId) === Boolean(resume), "resume does not match the lease id");
    assert.ok(!this.granted || resume?.ticket.length, "the lock is asked for again");
    assert.ok(!this.lost || this.released, "a lost lock is resumed");
    Object.assign(this, { stream, leaseId, heartbeat: 0, open: true, lastSend: now });
  }

  on_send({ message }, now) {
    assert.ok(this.open && this.leaseId !== this.releasedId, "a message after release, or on no stream");
    if (message.release) {
      this.noteRelease();
    } else if (message.heartbeat) {
      assert.equal(Number(message.heartbeat), ++this.heartbeat, "heartbeats are misnumbered");
      this.lastSend = now;
      if (message.shortenTtl) this.ttl = toMs(message.shortenTtl);
    }
  }

  on_close() {
    assert.ok(this.open, "a stream is closed twice");
    this.open = false;
  }

  on_granted() {
    assert.ok(!this.granted && !this.released, "a second or unwanted grant");
    this.granted = true;
  }

  on_lost() {
    assert.ok(this.granted && !this.lost, "a loss of nothing");
    this.lost = true;
  }

  on_done({ outcome }) {
    assert.ok(!this.open, "a stream is left open");
    assert.ok(!this.lost || outcome === "lost", "a loss is forgotten");
    assert.ok(
      outcome !== "released" || this.releasedId === this.leaseId || !this.granted,
      "released without a release",
    );
    this.done = true;
  }
}
