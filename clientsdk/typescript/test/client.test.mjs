// What is particular to Node, against `lockbroker dev`. The conformance scenarios cover the rest.

import assert from "node:assert/strict";
import { getEventListeners, once } from "node:events";
import { after, test } from "node:test";

import { BusyError, Client, ClosedError, LostError, ReleasedError } from "lockbroker";

import { startBroker } from "../examples/dev-broker.mjs";
import { blockEventLoop, directory, run } from "./support.mjs";

const broker = await startBroker();
const client = new Client({ address: broker.address });
after(() => client.close().finally(broker.stop));

test("a release aborts the signal, and disposing again is harmless", async () => {
  const lease = await client.acquire("release");
  const { signal } = lease;
  assert.ok(lease.held && !signal.aborted && lease.remainingMs > 0);
  assert.equal(await client.check("release", lease.token), true);

  const released = lease.release();
  assert.ok(!lease.held && signal.reason instanceof ReleasedError && lease.remainingMs === 0);
  await released;
  await lease[Symbol.asyncDispose]();
  await assert.rejects(lease.downgrade(), ReleasedError);
  assert.equal(await client.check("release", lease.token), false);
});

test("withLock returns the work's result or error, and releases", async () => {
  const failure = new Error("the work failed");
  await assert.rejects(
    client.withLock("callback", () => Promise.reject(failure)),
    failure,
  );
  assert.equal(await client.withLock("callback", { waitMs: 0 }, (lease) => typeof lease.token), "bigint");
});

test("withLock reports a loss, with the work's error as its cause", async () => {
  const failure = new Error("the work was interrupted");
  const work = async ({ signal }) => {
    await Promise.all([once(signal, "abort"), client.revoke("revoked")]);
    throw failure;
  };
  await assert.rejects(client.withLock("revoked", work), {
    name: "LostError",
    reason: "REASON_REVOKED",
    cause: failure,
  });
});

test("a loss listener may release, which passes the lock on", async () => {
  const lease = await client.acquire("listener", { ttlMs: 3_600_000 });
  let released;
  lease.signal.onabort = () => (released = assert.rejects(lease.release(), LostError));
  await client.revoke("listener", { token: lease.token });
  await client.withLock("listener", { waitMs: 10_000 }, () => released);
  await assert.rejects(lease[Symbol.asyncDispose](), LostError);
});

test("after a blocked event loop, every kind of check says not held", async () => {
  const checks = [
    ({ lease }) => assert.equal(lease.held, false),
    ({ signal }) => assert.equal(signal.aborted, true),
    ({ signal }) => assert.ok(signal.reason instanceof LostError),
    ({ signal }) => assert.throws(() => signal.throwIfAborted(), LostError),
    ({ lease }) => assert.rejects(lease[Symbol.asyncDispose](), LostError),
  ];
  const leases = await Promise.all(checks.map((_, i) => client.acquire(`blocked/${i}`, { ttlMs: 1500 })));
  const held = leases.map((lease) => ({ lease, signal: lease.signal }));
  blockEventLoop(1500);
  await Promise.all(checks.map((check, i) => check(held[i])));
});

test("one signal ends many waits with its reason, and no hold", async () => {
  const controller = new AbortController();
  const { signal } = controller;
  const lease = await client.acquire("abort", { signal });
  assert.equal(getEventListeners(signal, "abort").length, 0);
  const waits = Array.from({ length: 30 }, () => client.acquire("abort", { signal }).catch((why) => why));
  for await (const { waiterCount } of client.watch("abort")) if (waiterCount === 30) break;
  assert.equal(getEventListeners(signal, "abort").length, 1);

  controller.abort("enough");
  assert.deepEqual(await Promise.all(waits), Array(30).fill("enough"));
  await assert.rejects(client.acquire("free", { signal }), /^enough$/);
  assert.ok(lease.held);
  await lease.release();
  await client.withLock("abort", { waitMs: 0 }, () => {});
});

test("an error in onPosition ends the wait", async () => {
  const onPosition = () => assert.fail("in the callback");
  await client.withLock("position", () =>
    assert.rejects(client.acquire("position", { onPosition }), /in the callback/),
  );
  await client.withLock("position", { waitMs: 0 }, () => {});
});

test("a busy error shows the holder in native types", async () => {
  await client.withLock("busy", { mode: "shared", owner: "first" }, async ({ token }) => {
    const error = await client.tryAcquire("busy").catch((error) => error);
    assert.ok(error instanceof BusyError);
    assert.match(error.stack, /^BusyError: /);
    const [{ owner, mode, policy, since, ...holder }] = error.holders;
    assert.deepEqual([owner, mode, policy, holder.token], ["first", "shared", "fair", token]);
    assert.ok(Math.abs(Date.now() - since.getTime()) < 60_000);
  });
});

test("closing ends a watch, loses what is held, and refuses more", async () => {
  const closing = new Client({ address: broker.address });
  const lease = await closing.acquire("close");
  const watch = closing.watch("quiet");
  await watch.next();
  const ended = assert.rejects(watch.next(), ClosedError);
  await closing[Symbol.asyncDispose]();
  await ended;
  assert.ok(lease.signal.reason instanceof LostError && lease.signal.reason.cause instanceof ClosedError);
  await assert.rejects(closing.health(), ClosedError);
  await client.withLock("close", { waitMs: 0 }, () => {});
});

test("a name stands for all of its addresses, and is looked up again after a failure", async (t) => {
  const { address, stop } = await startBroker();
  t.after(stop);
  const answers = [new Error("no such host"), ["127.0.0.1", "::ffff:127.0.0.1"]];
  const lookup = async () => (answers[0] instanceof Error ? Promise.reject(answers.shift()) : answers[0]);
  const named = new Client({ address: address.replace("127.0.0.1", "brokers.test"), lookup });
  await assert.rejects(named.acquire("named"), { name: "UnavailableError", message: /brokers.test:\d+: no such host/ });
  assert.equal(await named.withLock("named", (lease) => lease.held), true);

  await stop();
  await assert.rejects(
    named.health(),
    ({ message }) => message.includes("(127.0.0.1:") && message.includes("([::ffff:"),
  );
});

test("a client that is never closed lets the process exit", async (t) => {
  const sockets = directory(t);
  const sidecar = await startBroker(`unix://${sockets}/lock broker.sock`);
  t.after(sidecar.stop);
  const script = `
    const { Client } = require("lockbroker");
    for (const address of process.env.LOCKBROKER_ADDR.split(",")) {
      const client = new Client({ address: ["unix://${sockets}/absent", address] });
      client.withLock("idle", async () => {
        await client.health();
        for await (const state of client.watch("idle")) if (state.holderCount) break;
      }).then(() => console.log("done"));
    }`;
  assert.equal(await run("node", ["-e", script], { address: `${broker.address},${sidecar.address}` }), "done\ndone\n");
});

test("a dial that nobody answers lets the process exit", async () => {
  // Once a listener's backlog is full, further dials hang. This one is blocked, and accepts nothing.
  const script = `
    const { Worker } = require("node:worker_threads");
    const listen = () => {
      const server = require("node:net").createServer().listen({ host: "127.0.0.1", port: 0, backlog: 1 }, () => {
        require("node:worker_threads").parentPort.postMessage(server.address().port);
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
      });
    };
    const worker = new Worker("(" + listen + ")()", { eval: true }).once("message", async (port) => {
      worker.unref();
      const { Client } = require("lockbroker");
      const signal = AbortSignal.timeout(200);
      const ask = () => new Client({ address: "127.0.0.1:" + port }).health({ signal }).catch((why) => why.name);
      console.log(...new Set(await Promise.all(Array.from({ length: 6 }, ask))));
    });`;
  assert.equal(await run("node", ["-e", script], { timeout: 30_000 }), "TimeoutError\n");
});

test("the examples run", async () => {
  const examples = {
    "build/examples/lock.mjs": /^holding with token \d+\nbusy: held by the example\nreleased\n$/,
    "examples/callback.cjs": /^transferred under accounts\/ada,accounts\/bo\n$/,
    "examples/election.mjs": /^leader: 10.0.0.7:8080\nleader: none\n$/,
  };
  for (const [path, output] of Object.entries(examples)) {
    assert.match(await run("node", [path], { address: broker.address }), output);
  }
});
