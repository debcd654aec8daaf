// One process takes a lock, and a later one releases it: node steps.mjs take|release FILE

import { readFile, writeFile } from "node:fs/promises";

import { Client } from "lockbroker";

const client = new Client();
const [step, file] = process.argv.slice(2);

if (step === "take") {
  const handle = await client.acquireLease("deploy/staging", { ttlMs: 1_800_000 });
  await writeFile(file, handle.text(), { mode: 0o600 });
  console.log(`taken with token ${handle.token}`);
} else {
  const wasHeld = await client.handle(await readFile(file, "utf8")).release();
  console.log(wasHeld ? "released" : "it was no longer held");
}
