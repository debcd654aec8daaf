import { inspect } from "node:util";

import type { Client, Handle } from "lockbroker";

import { type Request, waitOptions } from "./messages.mjs";

export async function useHandle(client: Client, request: Request, signal: AbortSignal): Promise<object> {
  const handle = request.op === "take" ? await take(client, request, signal) : client.handle(request.text ?? "");
  if (request.op === "give_back") return { held: await handle.release() };
  if (request.op === "renew") await handle.renew();
  const shown = JSON.stringify(handle) + inspect(handle, { showHidden: true, getters: true, depth: null });
  return { tokens: handle.tokens, text: handle.text(), left_ms: Math.floor(handle.remainingMs), shown };
}

function take(client: Client, request: Request, signal: AbortSignal): Promise<Handle> {
  const { name = "", names, campaign, ttl_ms: ttlMs = 0 } = request;
  const options = { ...waitOptions(request), ttlMs, signal };
  return campaign === undefined
    ? client.acquireLease(names ?? name, options)
    : client.campaignLease(name, campaign, options);
}
