// Runs rounds with the Node SDK. bench/worker.go has the protocol.

import { createInterface } from "node:readline";
import { setImmediate, setTimeout } from "node:timers/promises";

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

interface Arrival {
  at: number;
  hold: number;
  seat: number;
  names: [string];
}

function cpuNanos(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) * 1000;
}

async function round(seats: Seat[], clients: Client[], load: Arrival[] | number): Promise<object> {
  const cpu = cpuNanos();
  const start = performance.now();
  const now = (): number => Math.round((performance.now() - start) * 1e6);

  async function cycleOnce({ at, hold, seat, names: [name] }: Arrival): Promise<number[]> {
    const client = clients[seats[seat]?.connection ?? -1];
    if (!client) throw new Error(`seat ${seat} has no connection`);
    const lease = await client.acquire(name);
    const granted = now();
    await (hold > 0 ? setTimeout(Math.round(hold / 1e6)) : setImmediate());
    const cycle = [at, granted, now(), Number(lease.token)];
    await lease.release();
    return cycle;
  }

  async function repeat(seat: number, names: [string], nanos: number): Promise<number[][]> {
    const cycles = [];
    do {
      cycles.push(await cycleOnce({ at: now(), hold: 0, seat, names }));
    } while (now() < nanos);
    return cycles;
  }

  async function offer(arrivals: Arrival[]): Promise<number[][]> {
    const cycles = [];
    for (const arrival of arrivals) {
      while (now() < arrival.at) await setTimeout(1);
      cycles.push(cycleOnce(arrival));
    }
    return Promise.all(cycles);
  }

  const cycles = await Promise.all(
    typeof load === "number" ? seats.map(({ names }, i) => repeat(i, names, load)) : [offer(load)],
  );
  return { elapsed: now(), cpu: cpuNanos() - cpu, cycles };
}

let seats: Seat[] = [];
let clients: Client[] = [];
console.log("{}");
for await (const line of createInterface({ input: process.stdin })) {
  const command = JSON.parse(line) as Job | Arrival[] | number;
  let reply = {};
  if (Array.isArray(command) || (typeof command === "number" && command > 0)) {
    reply = await round(seats, clients, command);
  } else if (typeof command === "object") {
    seats = command.seats;
    clients = command.addresses.map((address) => new Client({ address }));
  } else {
    await Promise.all(clients.map((client) => client.close()));
  }
  console.log(JSON.stringify(reply));
}
