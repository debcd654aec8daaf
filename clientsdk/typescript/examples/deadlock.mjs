// Code that holds a lock asks for it again.

import { Client, DeadlockError } from "lockbroker";

const client = new Client({ failOnDeadlock: true }); // This program awaits every request that it makes under a lock.

try {
  await client.withLock("accounts/cy", async () => {
    await client.withLock("accounts/cy", () => console.log("never reached"));
  });
} catch (error) {
  if (!(error instanceof DeadlockError)) throw error;
  console.log(`deadlock on ${error.cycle.map(({ name }) => name)}`);
}
