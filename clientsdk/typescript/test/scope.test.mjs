// Which waits a deadlock may fail. JavaScript has many ways not to wait for a promise.

import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";

import { BusyError, Client, DeadlockError } from "lockbroker";
import { startBroker } from "lockbroker/testing";

import { Caller } from "../build/src/scope.js";
import { readSettings } from "../build/src/settings.js";
import { program, quiet } from "./support.mjs";

const BROKEN_WITHIN_MS = 3000;
const { address, stop } = await startBroker();
after(stop);

const plain = new Client({ address, followScopes: false, logger: quiet });
const following = new Client({ address, followScopes: true });
const asking = new Client({ address, failOnDeadlock: true });
const nothing = () => {};

describe("a deadlock", { concurrency: true, timeout: 60_000 }, () => {
  const fails = {
    "whose promise the callback returns": (name) => plain.withLock(name, () => plain.acquire(name)),
    "returned through another block, with the lease's signal": (name) =>
      plain.withLock(name, () => plain.withLock(`${name}!`, ({ signal }) => plain.acquire(name, { signal }))),
    "for a handle": (name) => plain.withLock(name, () => plain.acquireLease(name, { ttlMs: 60_000 })),
    "of a leader runner": async (name) =>
      plain.lead(name, "", { started: nothing, whileHolding: [await plain.campaign(name, "")], failOnDeadlock: true }),
    "that asks for it": (name) =>
      following.withLock(name, () => nextTurn().then(() => following.acquire(name, { failOnDeadlock: true }))),
    "whose client asks for it": (name) => asking.withLock(name, () => nextTurn().then(() => asking.acquire(name))),
    "that names a handle": async (name) =>
      plain.acquire(name, { whileHolding: [await plain.acquireLease(name, { ttlMs: 60_000 })], failOnDeadlock: true }),
  };
  for (const [name, request] of Object.entries(fails)) {
    test(`fails a wait ${name}`, async () => {
      const error = await request(name).catch((error) => error);
      assert.ok(error instanceof DeadlockError && error instanceof BusyError, error);
      assert.deepEqual([error.kind, error.cycle.map((step) => step.name)], ["busy", [name]]);
      assert.match(error.cycle[0].blockedBy, new RegExp(`/${process.pid}/task-\\d+$`));
    });
  }

  test("fails a wait that a leader's callback returns, and the leader steps down", async () => {
    const shutdown = new AbortController();
    await plain.lead("leader", "", {
      signal: shutdown.signal,
      started: () => plain.campaign("leader", ""),
      stopped: (cause) => shutdown.abort(cause),
    });
    assert.ok(shutdown.signal.reason instanceof DeadlockError);
  });

  const linger = () => sleep(BROKEN_WITHIN_MS);
  const blocks = {
    "that nobody awaits": (ask) => (void ask(), linger()),
    "that is started later": (ask) => (setImmediate(ask), linger()),
    "that is raced": (ask) => Promise.race([ask(), linger()]),
    "that is raced in an async callback": async (ask) => void (await Promise.race([ask(), linger()])),
    "whose sibling rejects": (ask) => Promise.all([ask(), linger().then(assert.fail)]).catch(nothing),
    "in a block that nobody awaits": (ask, name) => (void following.withLock(`${name}!`, ask), linger()),
  };
  for (const [name, block] of Object.entries(blocks)) {
    test(`spares a wait ${name}`, async () => {
      let inner;
      await following.withLock(name, () => block(() => (inner = following.withLock(name, () => "granted")), name));
      assert.equal(await inner, "granted");
    });
  }

  test("spares a wait on a hold that has a maximum", async () => {
    let granted;
    const outer = plain.withLock("maximum", { maxHoldMs: 4000 }, () =>
      plain.withLock("maximum", () => (granted = true)),
    );
    await assert.rejects(outer, /maximum hold/);
    assert.ok(granted);
  });

  test("spares a wait whose rival has a time limit in its signal", async () => {
    const nest = (outer, inner, options) =>
      plain.withLock(outer, () => plain.withLock(inner, options, () => "granted"));
    const gate = await plain.acquire(["hasty", "patient"]);
    const waits = [nest("hasty", "patient", { signal: AbortSignal.timeout(5000) }), nest("patient", "hasty", {})];
    await gate.release();
    const [hasty, patient] = await Promise.allSettled(waits);
    assert.ok(!(hasty.reason instanceof DeadlockError));
    assert.equal(patient.value, "granted");
  });
});

describe("a scope", () => {
  const settings = readSettings({ address: "a:1,b:1", followScopes: true });
  const request = (name, wait = Infinity) => [name, "", 1000, wait];
  const lease = (...names) => ({ names, tokens: names.map(() => 1n), held: true });
  const call = (through = settings) => Caller.call(through, (caller) => caller);
  const inside = (lease, work) => call().enclose(lease, request(""), work);
  const held = (caller, asked = request("x")) => caller.scope(asked, {})?.holds.map(({ name }) => name);

  test("has only live holds of the same brokers, and only if the request can wait", async () => {
    const [outer, inner] = [lease("outer"), lease("inner")];
    await inside(outer, () =>
      inside(inner, async () => {
        await nextTurn();
        const caller = call();
        assert.deepEqual(held(caller), ["inner", "outer"]);
        assert.deepEqual(held(call(readSettings({ address: "b:1, a:1" }))), ["inner", "outer"]);
        assert.equal(held(call(readSettings({ address: "a:1" }))), undefined);
        assert.equal(held(caller, request("x", 0)), undefined);
        inner.held = false;
        assert.deepEqual(held(caller), ["outer"]);
      }),
    );
    assert.equal(held(call()), undefined);
  });

  test("stays within the broker's limits", () => {
    const names = (count, bytes) => Array.from({ length: count }, (_, i) => String(i).padEnd(bytes));
    assert.equal(held(inside(lease(...names(70, 1)), () => call())).length, 64);
    assert.equal(
      held(
        inside(lease(...names(64, 512)), () => call()),
        request(names(60, 512)),
      ).length,
      4,
    );
  });

  test("passes its task on to nested calls only", () => {
    const outer = call();
    assert.equal(outer.enclose(lease("outer"), request(""), () => call()).task, outer.task);
    assert.notEqual(call().task, outer.task);
  });
});

test("failOnDeadlock is refused where it could see no holds", async () => {
  await assert.rejects(plain.acquire("blind", { failOnDeadlock: true }), { kind: "invalid", message: /followScopes/ });
  await assert.rejects(
    plain.acquire("blind", { whileHolding: ["lb1.secret"] }),
    /^InvalidError: whileHolding [a-z ]+$/,
  );
});

test("no async hook is installed unless the application asks", async (t) => {
  const app = program(t, address, async ({ Client, tell }) => {
    // Only under a hook does a promise's reaction have an id.
    const hooked = () => Promise.resolve().then(() => require("node:async_hooks").executionAsyncId() > 0);
    tell(await new Client().withLock("hook", hooked));
    require("node:async_hooks")
      .createHook({ init() {} })
      .enable();
    tell(await hooked());
  });
  assert.deepEqual([await app.next(), await app.next()], [false, true]);
});
