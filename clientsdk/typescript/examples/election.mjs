// Campaigns in an election, and follows it.

import { Client } from "lockbroker";

const client = new Client();
const leadership = await client.campaign("scheduler", "10.0.0.7:8080");

for await (const leader of client.followLeader("scheduler")) {
  console.log(`leader: ${leader?.value ?? "none"}`);
  if (!leader) break;
  await leadership.release();
}
