import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";

import { AcquireRequest, MultiplexRequest } from "../build/src/generated/lockbroker/v1/lock.js";
import { Latch } from "../build/src/latch.js";
import { Multiplexer } from "../build/src/transport/multiplexer.js";

const request = (fields) => AcquireRequest.create(fields);

/** A multiplexer on a connection that is made by `connect`, and a record of what it does there. */
function setUp() {
  const call = { batches: [], cancelled: false };
  call.write = (bytes) => call.batches.push({ bytes: bytes.length, ...MultiplexRequest.decode(bytes) });
  call.cancel = () => (call.cancelled = true);
  const dial = new Latch();
  const connect = async () => {
    await nextTurn();
    dial.open();
    await nextTurn();
  };
  return { multiplexer: new Multiplexer({ dialled: dial.opened, call: () => call }), call, connect };
}

test("a request that is given up while connecting is never sent", async () => {
  const { multiplexer, call, connect } = setUp();
  const first = multiplexer.open(request({ name: "a" }), {});
  const second = multiplexer.open(request({ name: "b" }), {});
  await nextTurn();
  multiplexer.close(first);
  await connect();
  multiplexer.close(second);
  await nextTurn();
  const sent = call.batches.map(({ requests }) => requests.map(({ channel, message }) => [channel, message?.name]));
  assert.deepEqual(sent, [[[2n, "b"]], [[2n, undefined]]]);
});

test("batches stay under 48 KiB, and keep the order", async () => {
  const { multiplexer, call, connect } = setUp();
  const largest = {
    names: Array(64).fill("n".repeat(512)),
    owner: "o".repeat(256),
    campaign: { value: "v".repeat(1024) },
  };
  for (let i = 0; i < 5000; i++) multiplexer.open(request(i % 499 ? { name: "n" } : largest), {});
  await connect();
  for (const batch of call.batches) assert.ok(batch.bytes < 48 << 10);
  const channels = call.batches.flatMap(({ requests }) => requests.map(({ channel }) => Number(channel)));
  assert.deepEqual(
    channels,
    Array.from({ length: 5000 }, (_, i) => i + 1),
  );
});

test("an old call takes no new leases, and ends with its last channel", async (t) => {
  t.mock.method(globalThis, "setTimeout", () => {});
  const { multiplexer, call, connect } = setUp();
  const [retire] = globalThis.setTimeout.mock.calls[0].arguments;
  const channel = multiplexer.open(request({ name: "a" }), {});
  await connect();
  retire();
  assert.deepEqual([multiplexer.retired, call.cancelled], [true, false]);
  multiplexer.close(channel);
  assert.equal(call.cancelled, true);
});
