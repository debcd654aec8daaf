// Runs a job under a lock, and shows what a second contender sees meanwhile.

import { setTimeout as sleep } from "node:timers/promises";

import { BusyError, Client } from "lockbroker";

const client = new Client({ owner: "the example" });

{
  await using lease = await client.acquire("jobs/nightly", { signal: AbortSignal.timeout(30_000) });
  console.log(`holding with token ${lease.token}`);

  try {
    await using _second = await client.tryAcquire("jobs/nightly");
  } catch (error) {
    if (!(error instanceof BusyError)) throw error;
    console.log(`busy: held by ${error.holders[0]?.owner}`);
  }

  await sleep(100, undefined, { signal: lease.signal }); // The job, which stops if the lock is lost.
}
console.log("released");
