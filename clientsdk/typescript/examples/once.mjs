// A job that cron starts on every host, and that runs on one.

import { BusyError, Client } from "lockbroker";

const client = new Client();

try {
  await client.withLock("jobs/report", { waitMs: 0, minHoldMs: 60_000, maxHoldMs: 3_600_000 }, () =>
    console.log("ran"),
  );
} catch (error) {
  if (!(error instanceof BusyError)) throw error;
  console.log("skipped");
}
