// Leads an election for a moment, and follows it.

import { Client } from "lockbroker";

const client = new Client();
const shutdown = new AbortController();

await client.lead("scheduler", "10.0.0.7:8080", {
  signal: shutdown.signal,
  async started() {
    for await (const leader of client.followLeader("scheduler")) {
      console.log(`leader: ${leader?.value ?? "none"}`);
      if (leader) break;
    }
    shutdown.abort("shutting down");
  },
  stopped: (cause) => console.log(`stopped: ${cause}`),
});
