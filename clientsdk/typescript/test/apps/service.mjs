// A small HTTP service that works under a lock, and blocks its event loop while it does.

import { execSync } from "node:child_process";
import { createServer } from "node:http";

import { Client } from "lockbroker";

const client = new Client();

const server = createServer(async (request, response) => {
  const { name, seconds } = Object.fromEntries(new URL(request.url, "http://localhost").searchParams);
  const result = await client.withLock(name, async (lease) => {
    const lock = await client.inspect(name);
    await new Promise((resolve) => response.write(" ", resolve));
    execSync(`sleep ${Number(seconds)}`);
    return { held: lease.held, lease, lock };
  });
  response.end(JSON.stringify(result), () => server.close().closeAllConnections());
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
