// The JSON that the conformance scenarios speak. See clientsdk/scenarios/README.md.

import * as lockbroker from "lockbroker";

/** Each operation has the fields that it needs. */
export interface Request {
  id: number;
  op: string;
  client: number;
  lease: number;
  target: number;
  name?: string;
  file: string;
  times?: number;
  ms?: number;
  work?: boolean;
  traceparent?: string;
  tracestate?: string;
  names?: string[];
  prefix?: string;
  token?: string;
  address?: string;
  ttl_ms?: number;
  wait_ms?: number;
  owner?: string;
  unfair?: boolean;
  shared?: boolean;
  permits?: number;
  campaign?: string;
  min_hold_ms?: number;
  max_hold_ms?: number;
  fail_on_deadlock?: boolean;
  text?: string;
  inner: Request;
  how?: "spawned" | "bare";
  tls?: boolean;
  ca_file?: string;
  cert_file?: string;
  key_file?: string;
  token_file?: string;
}

export const CANCELLED = new Error("cancelled");

const KINDS = {
  busy: lockbroker.BusyError,
  lost: lockbroker.LostError,
  unavailable: lockbroker.UnavailableError,
  invalid: lockbroker.InvalidError,
  denied: lockbroker.DeniedError,
  mismatch: lockbroker.MismatchError,
  limit: lockbroker.LimitError,
  internal: lockbroker.InternalError,
  released: lockbroker.ReleasedError,
  closed: lockbroker.ClosedError,
};

export function waitOptions(request: Request): Omit<lockbroker.LockOptions, "policy" | "onPosition"> {
  return {
    waitMs: request.wait_ms,
    ttlMs: request.ttl_ms,
    owner: request.owner,
    permits: request.permits,
    mode: request.shared ? "shared" : undefined,
    minHoldMs: request.min_hold_ms,
    maxHoldMs: request.max_hold_ms,
    failOnDeadlock: request.fail_on_deadlock,
  };
}

export function lockOptions(request: Request): lockbroker.LockOptions {
  return { ...waitOptions(request), policy: request.unfair ? "unfair" : undefined };
}

export function send(id: number, fields: object = {}): void {
  console.log(
    JSON.stringify({ id, ...fields }, (_, value: unknown) => (typeof value === "bigint" ? String(value) : value)),
  );
}

export function showError(error: unknown): object {
  const kind = Object.entries(KINDS).find(([, type]) => error instanceof type)?.[0];
  return {
    kind: error === CANCELLED ? "cancelled" : (kind ?? "other"),
    word: error instanceof lockbroker.LockbrokerError ? error.kind : undefined,
    message: String(error),
    reason: error instanceof lockbroker.LockbrokerError ? error.reason : undefined,
    holders: error instanceof lockbroker.BusyError ? error.holders.map(showContender) : undefined,
    cycle:
      error instanceof lockbroker.DeadlockError
        ? error.cycle.map(({ name, blockedBy }) => ({ name, blocked_by: blockedBy }))
        : undefined,
  };
}

export function showLock({ name, kind, permits, holders, waiters }: lockbroker.LockState): object {
  return { name, kind, permits, holders: holders.map(showContender), waiters: waiters.map(showContender) };
}

export function showContender(contender: lockbroker.Contender): object {
  const { owner, token, mode, policy, value, released, expiresInMs = 0, waitedMs, waitsFor } = contender;
  return {
    owner,
    token,
    shared: mode === "shared",
    unfair: policy === "unfair",
    value,
    released,
    expires_in_ms: Math.floor(expiresInMs),
    waited_ms: Math.floor(waitedMs),
    waits_for: waitsFor.map(({ name }) => name),
  };
}
