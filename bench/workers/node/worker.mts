// Runs rounds with the Node SDK. bench/worker.go has the protocol.

import { createInterface } from "node:readline";
import { setImmediate } from "node:timers/promises";

// The compiled worker is as deep in the checkout as this file, so the path holds for both.
import { Client } from "../../../clientsdk/typescript/lib/index.js";

interface Seat {
  connection: number;
  names: [string];
}

interface Job {
  addresses: string[];
  seats: Seat[];
}

function cpuNanos(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) * 1000;
}

async function round(seats: Seat[], clients: Client[], nanos: number): Promise<object> {
  const cpu = cpuNanos();
  const start = performance.now();
  const now = (): number => Math.round((performance.now() - start) * 1e6);

  async function cycle({ connection, names: [name] }: Seat): Promise<number[][]> {
    const client = clients[connection];
    if (!client) throw new Error(`there is no connection ${connection}`);
    const cycles = [];
    do {
      const asked = now();
      const lease = await client.acquire(name);
      const granted = now();
      await setImmediate();
      cycles.push([asked, granted, now(), Number(lease.token)]);
      await lease.release();
    } while (now() < nanos);
    return cycles;
  }

  const cycles = await Promise.all(seats.map(cycle));
  return { elapsed: now(), cpu: cpuNanos() - cpu, cycles };
}

let seats: Seat[] = [];
let clients: Client[] = [];
console.log("{}");
for await (const line of createInterface({ input: process.stdin })) {
  const command = JSON.parse(line) as Job | number;
  let reply = {};
  if (typeof command === "object") {
    seats = command.seats;
    clients = command.addresses.map((address) => new Client({ address }));
  } else if (command > 0) {
    reply = await round(seats, clients, command);
  } else {
    await Promise.all(clients.map((client) => client.close()));
  }
  console.log(JSON.stringify(reply));
}
