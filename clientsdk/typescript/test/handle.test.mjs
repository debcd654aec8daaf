// What is particular to Node's handles: a grant passes between threads, and its caller may be gone by then.

import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { inspect } from "node:util";

import { BusyError, Client, LostError, ReleasedError } from "lockbroker";
import { startBroker } from "lockbroker/testing";

import { program } from "./support.mjs";

const HOUR = { ttlMs: 3_600_000 };
const { address, stop } = await startBroker();
const client = new Client({ address });
after(stop);

async function untilHeld(name) {
  for await (const { holderCount } of client.watch(name)) if (holderCount > 0) return;
}

test("a restored handle is held from its renewal until its release", async () => {
  const taken = await client.tryAcquireLease(["b", "é"], HOUR);
  const restored = client.handle(`\uFEFF${taken.text()}\r\n`);
  assert.deepEqual([restored.names, restored.token, restored.held], [["b", "é"], 0n, false]);
  await restored.renew();
  assert.deepEqual([restored.token, restored.held], [taken.token, true]);

  const [renewal, release] = await Promise.allSettled([restored.renew(), restored.release()]);
  assert.ok(renewal.reason instanceof ReleasedError && release.value && !restored.held);
  assert.ok(taken.held);
  await assert.rejects(taken.renew(), LostError);
  assert.ok(!taken.held);
});

test("a renewal that another lock's loss cuts short loses nothing", async () => {
  const handle = await client.acquireLease("cut short", HOUR);
  const loss = new LostError("another");
  await assert.rejects(handle.renew({ signal: AbortSignal.abort(loss) }), (error) => error === loss);
  assert.ok(handle.held);
});

test("no output or error shows the text", async () => {
  const handle = await client.acquireLease("secret", HOUR);
  const text = handle.text();
  const shown = [inspect(handle, { showHidden: true, getters: true }), JSON.stringify(handle), inspect({ ...handle })];
  for (const bad of [Buffer.from(text), [text], `"${text}"`, `${text}.`, text.padEnd(1 << 20, ".AA")]) {
    assert.throws(
      () => client.handle(bad),
      (error) => shown.push(error.stack) && error.kind === "invalid",
    );
  }
  assert.ok(!shown.join().includes(text.slice(4, 20)));
});

test("a handle needs a ttl of its own, and takes no option that it would ignore", async () => {
  await assert.rejects(client.acquireLease("bad", {}), /ttlMs must be/);
  await assert.rejects(client.acquireLease("bad", { ...HOUR, policy: "unfair" }), /no option "policy"/);
  await assert.rejects(client.acquireLease("bad", { ...HOUR, minHoldMs: 2, maxHoldMs: 1 }), /at most maxHoldMs/);
});

describe("a grant that lies unread", { concurrency: true }, () => {
  const giveUps = {
    abort: "controller.abort()",
    close: "client.close()",
    exit: "process.exit()",
  };
  for (const [name, giveUp] of Object.entries(giveUps)) {
    test(`is undone on ${name}`, async (t) => {
      const main = `async ({ Client, tell, hear }) => {
        const [client, controller] = [new Client(), new AbortController()];
        const taking = client.acquireLease("${name}", { ttlMs: 3600000, signal: controller.signal });
        await null;
        hear();
        ${giveUp};
        await taking.then(() => process.exit(1), () => {});
      }`;
      const taker = program(t, address, main);
      await untilHeld(name);
      taker.say();
      assert.deepEqual(await taker.exited, [0, null]);
      await client.withLock(name, { waitMs: 5000 }, () => {});
    });
  }

  test("is not handed over once it has run out", async (t) => {
    const taker = program(t, address, async ({ Client, tell, hear }) => {
      const taking = new Client().acquireLease("stale", { ttlMs: 3000 });
      await null;
      hear();
      tell(await taking.catch(({ kind }) => kind));
    });
    await untilHeld("stale");
    await client.withLock("stale", async () => {
      taker.say();
      assert.equal(await taker.next(), "lost");
    });
  });
});

test("a handle that has been handed over outlasts an abort, a close and an exit in the same turn", async (t) => {
  const taker = program(t, address, async ({ Client }) => {
    const [client, controller] = [new Client(), new AbortController()];
    await client.acquireLease("kept", { ttlMs: 3_600_000, signal: controller.signal });
    controller.abort();
    void client.close();
    process.exit();
  });
  await taker.exited;
  await assert.rejects(client.tryAcquire("kept"), BusyError);
});
