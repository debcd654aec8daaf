// Refuses what gRPC would fail to carry or would quietly change. The other rules are the broker's.

import { inspect } from "node:util";

import type { LockRequest } from "./bridge/messages.js";
import { InvalidError } from "./errors.js";
import { NEVER } from "./protocol/timing.js";
import type { LockOptions } from "./types.js";

const MAX_BYTES = { name: 512, prefix: 512, owner: 256, value: 1024 };
const MAX_NAMES = 64;
const MAX_PERMITS = 2 ** 32 - 1;
const CENTURY_MS = 100 * 365 * 24 * 3600 * 1000;

const MODES = ["exclusive", "shared"];
const POLICIES = ["fair", "unfair"];
const LOCK_OPTIONS = ["signal", "waitMs", "ttlMs", "owner", "onPosition", "mode", "policy", "permits"];

export function lockRequest(
  name: string | readonly string[],
  options: LockOptions,
  defaults: { ttlMs: number; owner: string },
  { campaign, tryOnce = false }: { campaign?: string; tryOnce?: boolean } = {},
): LockRequest {
  checkOptions(options, LOCK_OPTIONS);
  const { ttlMs = defaults.ttlMs, owner = defaults.owner, waitMs = NEVER, mode, policy, permits, onPosition } = options;
  if (typeof waitMs !== "number" || !(waitMs >= 0)) throw wrong("waitMs", "a number of 0 or more", waitMs);
  if (permits !== undefined && !(Number.isInteger(permits) && permits > 0 && permits <= MAX_PERMITS)) {
    throw wrong("permits", `a whole number from 1 to ${MAX_PERMITS}`, permits);
  }
  if (onPosition !== undefined && typeof onPosition !== "function") throw wrong("onPosition", "a function", onPosition);

  checkChoice("mode", MODES, mode);
  checkChoice("policy", POLICIES, policy);

  return [
    Array.isArray(name) ? checkNames(name) : checkText("name", name),
    checkText("owner", owner),
    checkTtl(ttlMs),
    tryOnce ? 0 : waitMs > CENTURY_MS ? NEVER : waitMs,
    onPosition !== undefined,
    (mode ?? policy ?? permits ?? campaign) === undefined ? undefined : { mode, policy, permits, campaign },
  ];
}

/** A misspelt option would otherwise be ignored, and the caller would get another kind of lock. */
export function checkOptions(options: unknown, known: readonly string[] = ["signal"]): void {
  if (typeof options !== "object" || options === null || options instanceof AbortSignal) {
    throw new InvalidError(`options must be an object with any of: ${known.join(", ")}`);
  }
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown !== undefined) {
    throw new InvalidError(`there is no option ${JSON.stringify(unknown)}; there are: ${known.join(", ")}`);
  }
  if ("signal" in options && options.signal !== undefined && !(options.signal instanceof AbortSignal)) {
    throw wrong("signal", "an AbortSignal", options.signal);
  }
}

export function checkText(field: keyof typeof MAX_BYTES, text: unknown): string {
  if (typeof text !== "string") throw wrong(field, "a string", text);
  // Encoding would replace a lone surrogate, and make two different names the same lock.
  if (!text.isWellFormed()) throw new InvalidError(`${field} has a lone surrogate, which UTF-8 cannot carry`);
  const bytes = Buffer.byteLength(text);
  if (bytes > MAX_BYTES[field]) {
    throw new InvalidError(`${field} has ${bytes} bytes, and the limit is ${MAX_BYTES[field]}`);
  }
  return text;
}

export function checkTtl(ttlMs: unknown): number {
  if (typeof ttlMs === "number" && ttlMs > 0 && ttlMs <= CENTURY_MS) return ttlMs;
  throw wrong("ttlMs", "a number above 0 and within the broker's limit", ttlMs);
}

export function checkToken(token: unknown): bigint {
  if (typeof token === "bigint" && BigInt.asIntN(64, token) === token) return token;
  throw wrong("token", "a 64-bit bigint", token);
}

function checkNames(names: unknown[]): string[] {
  if (names.length === 0 || names.length > MAX_NAMES) {
    throw new InvalidError(`there are ${names.length} names, and there must be 1 to ${MAX_NAMES}`);
  }
  return Array.from(names, (name) => checkText("name", name));
}

function checkChoice(field: string, choices: string[], choice: string | undefined): void {
  if (choice !== undefined && !choices.includes(choice)) throw wrong(field, choices.join(" or "), choice);
}

export function wrong(field: string, rule: string, value: unknown): InvalidError {
  return new InvalidError(`${field} must be ${rule}, not ${inspect(value, { depth: 0, maxStringLength: 64 })}`);
}
