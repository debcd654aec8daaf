// Turns the conformance scenarios' requests into calls of the public API.

import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { context, createTraceState, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { Client, type Lease, LostError } from "lockbroker";

import { useHandle } from "./handles.mjs";
import { CANCELLED, lockOptions, type Request, send, showContender, showError, showLock } from "./messages.mjs";
import { nest, proceed } from "./nest.mjs";

context.setGlobalContextManager(new AsyncLocalStorageContextManager());

const clients = new Map<number, Client>();
const leases = new Map<number, Lease>();
const running = new Map<number, AbortController>();

function find<T>(things: Map<number, T>, id: number): T {
  const thing = things.get(id);
  if (!thing) throw new Error(`nothing has id ${id}`);
  return thing;
}

function open(request: Request): Client {
  return new Client({
    address: request.address,
    ttlMs: request.ttl_ms,
    owner: request.owner,
    tls: request.tls,
    caFile: request.ca_file,
    certFile: request.cert_file,
    keyFile: request.key_file,
    tokenFile: request.token_file,
    followScopes: true,
  });
}

async function acquire(client: Client, request: Request, signal: AbortSignal): Promise<Lease> {
  const { id, name = "", names, campaign } = request;
  const onPosition = (position: number): void => send(id, { event: "queued", position });
  const options = { ...lockOptions(request), signal, onPosition };
  const lease = await (campaign === undefined
    ? client.acquire(names ?? name, options)
    : client.campaign(name, campaign, options));
  const reportLoss = (): void => {
    const why: unknown = lease.signal.reason;
    if (why instanceof LostError) send(id, { event: "lost", error: showError(why) });
  };
  if (lease.signal.aborted) reportLoss();
  else lease.signal.addEventListener("abort", reportLoss);
  return lease;
}

async function lead(client: Client, request: Request, signal: AbortSignal): Promise<void> {
  const { id, name = "", campaign = "", times = 0 } = request;
  let terms = 0;
  await client.lead(name, campaign, {
    signal,
    ttlMs: request.ttl_ms,
    owner: request.owner,
    async started(lease) {
      send(id, { event: "started", tokens: lease.tokens });
      if (++terms <= times) {
        send(id, { event: "returned" });
        throw new Error("the work has failed");
      }
      if (request.work) await ended(lease);
      await linger(request, "returned");
    },
    async stopped(cause) {
      send(id, { event: "stopping", error: showError(cause) });
      await linger(request, "stopped");
    },
  });
  signal.throwIfAborted();
}

async function ended(lease: Lease): Promise<void> {
  if (lease.held) await once(lease.signal, "abort");
}

/** Stands for work that takes its time to end. */
async function linger({ id, ms }: Request, event: string): Promise<void> {
  await sleep(ms);
  send(id, { event });
}

function block({ ms = 0 }: Request): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

function traced<T>({ traceparent, tracestate }: Request, call: () => T): T {
  const [, traceId, spanId, flags] = traceparent?.split("-") ?? [];
  if (!traceId || !spanId) return call();
  const parent = {
    traceId,
    spanId,
    traceFlags: Number(flags),
    traceState: createTraceState(tracestate),
    isRemote: true,
  };
  return context.with(trace.setSpanContext(context.active(), parent), call);
}

async function increment(file: string): Promise<void> {
  const count = Number(await readFile(file, "utf8"));
  await sleep(1);
  await writeFile(file, String(count + 1));
}

async function perform(request: Request, signal: AbortSignal): Promise<object | undefined> {
  const { id, name = "", token } = request;
  const client = (): Client => find(clients, request.client);
  const lease = (): Lease => find(leases, request.lease);
  switch (request.op) {
    case "open":
      clients.set(id, open(request));
      break;
    case "close":
      await client().close();
      break;
    case "acquire":
      leases.set(id, await acquire(client(), request, signal));
      return { tokens: find(leases, id).tokens };
    case "cancel":
      running.get(request.target)?.abort(CANCELLED);
      break;
    case "held":
      return { held: lease().held };
    case "release":
      await lease().release();
      break;
    case "downgrade":
      await lease().downgrade();
      break;
    case "guard":
      await client().withLock(name, lockOptions(request), async (lease) => {
        send(id, { event: "entered" });
        await ended(lease);
        await linger(request, "leaving");
      });
      break;
    case "nest":
      await nest(client(), request);
      break;
    case "proceed":
      proceed(request.target);
      break;
    case "take":
    case "renew":
    case "give_back":
      return useHandle(client(), request, signal);
    case "lead":
      await lead(client(), request, signal);
      break;
    case "exit":
      process.on("exit", () => {
        block(request);
        send(id, { event: "leaving" });
      });
      return process.exit();
    case "count":
      for (let i = 0; i < (request.times ?? 0); i++) {
        await using _lease = await client().acquire(name, lockOptions(request));
        await increment(request.file);
      }
      break;
    case "block":
      block(request);
      return { held: lease().held };
    case "inspect":
      return { lock: showLock(await client().inspect(name)) };
    case "list": {
      const locks = [];
      for await (const lock of client().list(request.prefix)) locks.push(showLock(lock));
      return { locks };
    }
    case "check":
      return { current: await client().check(name, BigInt(token ?? 0)) };
    case "revoke":
      return { tokens: await client().revoke(name, { token: token === undefined ? undefined : BigInt(token) }) };
    case "watch":
      for await (const lock of client().watch(name, { signal })) send(id, { event: "state", lock: showLock(lock) });
      break;
    case "follow":
      for await (const leader of client().followLeader(name, { signal })) {
        send(id, { event: "leader", leader: leader && showContender(leader) });
      }
      break;
    default:
      throw new Error(`there is no operation ${request.op}`);
  }
  return undefined;
}

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line) as Request;
  const controller = new AbortController();
  running.set(request.id, controller);
  void traced(request, () => perform(request, controller.signal))
    .catch((error: unknown) => ({ error: showError(error) }))
    .then((reply) => {
      running.delete(request.id);
      send(request.id, reply);
    });
}
process.exit();
