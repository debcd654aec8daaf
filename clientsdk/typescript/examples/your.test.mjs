// A test of your own, with a broker of its own: node --test your.test.mjs

import assert from "node:assert/strict";
import { test } from "node:test";

import { BusyError, Client } from "lockbroker";
import { startBroker } from "lockbroker/testing";

test("a job does not run twice at once", async (t) => {
  const broker = await startBroker();
  t.after(broker.stop);
  const client = new Client({ address: broker.address });

  await client.withLock("job", () => assert.rejects(client.tryAcquire("job"), BusyError));
});
