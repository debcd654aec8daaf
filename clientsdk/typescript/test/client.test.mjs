// What is particular to Node, against `lockbroker dev`. The conformance scenarios cover the rest.

import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { getEventListeners, once } from "node:events";
import { after, test } from "node:test";

import { BusyError, Client, ClosedError, LostError, ReleasedError } from "lockbroker";
import { startBroker } from "lockbroker/testing";

import { directory, quiet, run } from "./support.mjs";

const broker = await startBroker();
const client = new Client({ address: broker.address, logger: quiet });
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

test("results serialise, with tokens as decimal strings", async () => {
  const roundTrip = (value) => JSON.parse(JSON.stringify(value));
  const lease = await client.campaign("json", "value", { ttlMs: 3_600_000 });
  const token = String(lease.token);
  const first = async (results) => {
    for await (const result of results) return result;
  };
  assert.deepEqual(roundTrip(lease), { name: "json", names: ["json"], token, tokens: [token] });
  const busy = await client.campaign("json", "other", { waitMs: 0 }).catch((error) => error);
  const locks = [await client.inspect("json"), await first(client.list("json")), await first(client.watch("json"))];
  for (const holder of [
    ...[...locks, busy].map(({ holders }) => holders[0]),
    await first(client.followLeader("json")),
  ]) {
    assert.equal(holder.token, lease.token);
    assert.deepEqual(roundTrip(holder), { ...holder, token, since: holder.since.toISOString() });
    assert.deepEqual(structuredClone(holder), { ...holder });
  }
  for (const result of [...locks, busy]) assert.equal(roundTrip(result).holders[0].token, token);
  const revoked = await client.revoke("json");
  assert.deepEqual([revoked, roundTrip(revoked)], [[lease.token], [token]]);
  await assert.rejects(lease.release(), LostError);
});

test("onPosition runs in its caller's context", async () => {
  const storage = new AsyncLocalStorage();
  await client.withLock("context", async () => {
    const onPosition = () => assert.fail(storage.getStore());
    await assert.rejects(
      storage.run("mine", () => client.acquire("context", { onPosition })),
      /mine/,
    );
  });
});

test("it logs nothing while all is well, and few lines when many leases are lost", async (t) => {
  const { address, stop } = await startBroker();
  t.after(stop);
  const lines = [];
  const logging = new Client({ address, ttlMs: 3000, logger: { warn: (line) => lines.push(line) } });
  await logging.withLock("log", () => assert.rejects(logging.tryAcquire("log"), BusyError));
  const leases = await Promise.all(Array.from({ length: 200 }, (_, i) => logging.acquire(`log\n${i}`)));
  assert.deepEqual(lines, []);

  const losses = leases.map(({ signal }) => once(signal, "abort"));
  await stop();
  await Promise.all(losses);
  assert.match(lines[0], /^lockbroker: broker 127.0.0.1:\d+ has failed: /);
  assert.ok(lines.some((line) => /lock "log\\n\d+" was lost: its lease ran out/.test(line)));
  assert.ok(lines.length < 10, `${lines.length} lines`);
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
    assert.match(error.stack, /^BusyError: .*held by "first"/);
    assert.equal(error.kind, "busy");
    const [{ owner, mode, policy, since, ...holder }] = error.holders;
    assert.deepEqual([owner, mode, policy, holder.token], ["first", "shared", "fair", token]);
    assert.ok(Math.abs(Date.now() - since.getTime()) < 60_000);
  });
});

test("closing ends a watch and refuses more, and a held lock passes on once its work has ended", async () => {
  const closing = new Client({ address: broker.address, ttlMs: 3_600_000 });
  const watch = closing.watch("quiet");
  await watch.next();
  const ended = assert.rejects(watch.next(), ClosedError);
  const work = async ({ signal }) => {
    await closing[Symbol.asyncDispose]();
    assert.ok(signal.reason instanceof LostError && signal.reason.cause instanceof ClosedError);
    await assert.rejects(client.acquire("close", { waitMs: 2500 }), BusyError);
  };
  await assert.rejects(closing.withLock("close", work), (error) => error.cause instanceof ClosedError);
  await ended;
  await assert.rejects(closing.health(), ClosedError);
  await client.withLock("close", { waitMs: 0 }, () => {});
});

test("a name stands for all of its addresses, and is looked up again after a failure", async (t) => {
  const { address, stop } = await startBroker();
  t.after(stop);
  const answers = [new Error("no such host"), ["127.0.0.1", "::ffff:127.0.0.1"]];
  const lookup = async () => (answers[0] instanceof Error ? Promise.reject(answers.shift()) : answers[0]);
  const named = new Client({ address: address.replace("127.0.0.1", "brokers.test"), lookup, logger: quiet });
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
  const sidecar = await startBroker({ listen: `unix://${sockets}/lock broker.sock` });
  t.after(sidecar.stop);
  const script = `
    const { Client } = require("lockbroker");
    for (const address of process.env.LOCKBROKER_ADDR.split(",")) {
      const client = new Client({ address: ["unix://${sockets}/absent", address], logger: { warn() {} } });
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

test("the examples run", async (t) => {
  const file = `${directory(t)}/lease`;
  for (const [args, output] of [
    [["build/examples/lock.mjs"], /^holding with token \d+\nbusy: held by the example\nreleased\n$/],
    [["examples/callback.cjs"], /^transferred under accounts\/ada,accounts\/bo\n$/],
    [["examples/election.mjs"], /^leader: 10.0.0.7:8080\nstopped: shutting down\n$/],
    [["examples/once.mjs"], /^ran\n$/],
    [["examples/once.mjs"], /^skipped\n$/],
    [["examples/steps.mjs", "take", file], /^taken with token \d+\n$/],
    [["examples/steps.mjs", "release", file], /^released\n$/],
    [["examples/deadlock.mjs"], /^deadlock on accounts\/cy\n$/],
  ]) {
    assert.match(await run("node", args, { address: broker.address }), output);
  }
});
