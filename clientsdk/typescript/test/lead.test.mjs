import assert from "node:assert/strict";
import { once } from "node:events";
import { after, test } from "node:test";

import { BusyError, Client, ClosedError, MismatchError } from "lockbroker";
import { startBroker } from "lockbroker/testing";

import { Latch } from "../build/src/latch.js";
import { directory, quiet } from "./support.mjs";

const { address, stop } = await startBroker();
const client = new Client({ address, logger: quiet });
after(stop);

test("cancelling signals the work, waits for it, calls stopped, and only then releases", async () => {
  const controller = new AbortController();
  const steps = [];
  const note = async (step) => {
    await assert.rejects(client.campaign("order", "rival", { waitMs: 0 }), BusyError);
    steps.push(step);
  };
  await client.lead("order", "me", {
    signal: controller.signal,
    async started(lease) {
      controller.abort("enough");
      await note(`signalled: ${lease.signal.reason}`);
    },
    stopped: (cause) => note(`stopped: ${cause}`),
  });
  assert.deepEqual(steps, ["signalled: enough", "stopped: enough"]);
  await (await client.campaign("order", "rival", { waitMs: 0 })).release();
});

test("it campaigns again after started throws, and after a loss", async () => {
  const controller = new AbortController();
  const lines = [];
  const causes = [];
  const terms = [
    () => assert.fail("no database"),
    () => client.revoke("again"),
    () => controller.abort(new Error("enough")),
  ];
  await new Client({ address, logger: { warn: (line) => lines.push(line) } }).lead("again", "me", {
    signal: controller.signal,
    started: () => terms.shift()(),
    stopped: (cause) => causes.push(cause.reason ?? cause.message),
  });
  assert.deepEqual(causes, ["no database", "REASON_REVOKED", "enough"]);
  assert.match(lines[0], /election "again": .*no database/);
});

test("it outlasts an outage at the very start", async (t) => {
  const listen = `unix://${directory(t)}/late.sock`;
  const controller = new AbortController();
  const failed = new Latch();
  const leading = new Client({ address: listen, logger: { warn: failed.open } }).lead("late", "me", {
    signal: controller.signal,
    started: () => controller.abort(),
  });
  await failed.opened;
  t.after((await startBroker({ listen })).stop);
  await leading;
  assert.ok(controller.signal.aborted);
});

test("a mismatch ends it, and so does closing the client", async () => {
  await client.withLock("plain", () =>
    assert.rejects(client.lead("plain", "me", { started: assert.fail }), MismatchError),
  );

  const closing = new Client({ address });
  const causes = [];
  const started = ({ signal }) => Promise.all([once(signal, "abort"), closing.close()]);
  await assert.rejects(
    closing.lead("closed", "me", { started, stopped: ({ kind }) => causes.push(kind) }),
    ClosedError,
  );
  assert.deepEqual(causes, ["lost"]);
});
