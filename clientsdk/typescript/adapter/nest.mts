import { setTimeout as sleep } from "node:timers/promises";

import type { Client, Lease } from "lockbroker";

import { lockOptions, type Request, send } from "./messages.mjs";

const gates = new Map<number, () => void>();

export function proceed(id: number): void {
  gates.get(id)?.();
  gates.delete(id);
}

export async function nest(client: Client, request: Request): Promise<void> {
  const { id, name = "", names = name, inner, how, ms } = request;
  const entered = ({ tokens }: Lease): Promise<void> => {
    send(id, { event: "entered", tokens });
    return new Promise((resolve) => gates.set(id, resolve));
  };
  const takeInner = (whileHolding?: Lease[]): Promise<void> => {
    const onPosition = (position: number): void => send(id, { event: "queued", position });
    return client.withLock(
      inner.names ?? inner.name ?? "",
      { ...lockOptions(inner), onPosition, whileHolding },
      () => undefined,
    );
  };

  if (how === "bare") {
    const lease = await client.acquire(names, lockOptions(request));
    await entered(lease);
    await Promise.all([takeInner([lease]), sleep(ms).then(() => lease.release())]);
    return;
  }
  let spawned: Promise<void> | undefined;
  await client.withLock(names, lockOptions(request), async (lease) => {
    await entered(lease);
    if (how !== "spawned") return takeInner();
    (spawned = takeInner()).catch(() => undefined); // It is awaited later.
    await sleep(ms);
  });
  await spawned;
}
