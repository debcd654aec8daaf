// Refuses what gRPC would fail to carry or would quietly change. The other rules are the broker's.

import { inspect } from "node:util";

import type { LockKind, LockRequest } from "./bridge/messages.js";
import { InvalidError } from "./errors.js";
import { NEVER } from "./protocol/timing.js";
import type { Settings } from "./settings.js";
import type { CallOptions, Lease, LockOptions } from "./types.js";

export const MAX_BYTES = { name: 512, prefix: 512, owner: 256, value: 1024 };
export const MAX_NAMES = 64;
const MAX_PERMITS = 2 ** 32 - 1;
const CENTURY_MS = 100 * 365 * 24 * 3600 * 1000;

const MODES = ["exclusive", "shared"];
const POLICIES = ["fair", "unfair"];
const COMMON_OPTIONS = ["signal", "ttlMs", "owner", "minHoldMs", "maxHoldMs", "whileHolding", "failOnDeadlock"];
const OPTIONS = {
  lease: [...COMMON_OPTIONS, "waitMs", "mode", "permits", "policy", "onPosition"],
  handle: [...COMMON_OPTIONS, "waitMs", "mode", "permits"],
  lead: [...COMMON_OPTIONS, "onPosition", "started", "stopped"],
};

/** What a method adds to its caller's options. */
export interface Form {
  /** What it takes the lock for. A lease by default. */
  use?: keyof typeof OPTIONS;
  campaign?: { value: string };
  tryOnce?: boolean;
}

export function lockRequest(
  name: string | readonly string[],
  options: LockOptions,
  settings: Settings,
  task: number,
  form: Form,
): LockRequest {
  checkOptions(options, OPTIONS[form.use ?? "lease"]);
  const {
    ttlMs = form.use === "handle" ? undefined : settings.ttlMs,
    owner,
    waitMs = NEVER,
    mode,
    policy,
    permits,
  } = options;
  const { onPosition, minHoldMs, maxHoldMs } = options;
  if (permits !== undefined && !(Number.isInteger(permits) && permits > 0 && permits <= MAX_PERMITS)) {
    throw wrong("permits", `a whole number from 1 to ${MAX_PERMITS}`, permits);
  }
  if (onPosition !== undefined && typeof onPosition !== "function") throw wrong("onPosition", "a function", onPosition);

  checkChoice("mode", MODES, mode);
  checkChoice("policy", POLICIES, policy);
  checkScope(options, settings);
  const wait = checkSpan("waitMs", waitMs);
  const campaign = form.campaign && checkText("value", form.campaign.value);
  const plain =
    (mode ?? policy ?? permits ?? campaign) === undefined && minHoldMs === undefined && maxHoldMs === undefined;

  return [
    Array.isArray(name) ? checkNames(name) : checkText("name", name),
    owner === undefined ? settings.ownerOf(task) : checkText("owner", owner),
    checkTtl(ttlMs),
    form.tryOnce ? 0 : wait,
    onPosition !== undefined,
    plain ? undefined : { mode, policy, permits, campaign, ...checkHolds(options) },
  ];
}

function checkSpan(field: string, ms: unknown): number {
  if (typeof ms !== "number" || !(ms >= 0)) throw wrong(field, "a number of 0 or more", ms);
  return ms > CENTURY_MS ? NEVER : ms;
}

/** An older broker would not refuse them. */
function checkHolds({ minHoldMs = 0, maxHoldMs = 0 }: LockOptions): LockKind {
  const minHold = checkSpan("minHoldMs", minHoldMs);
  const maxHold = checkSpan("maxHoldMs", maxHoldMs) || NEVER;
  if (minHold === NEVER) throw wrong("minHoldMs", "within the broker's limit", minHoldMs);
  if (minHold > maxHold) throw wrong("minHoldMs", `at most maxHoldMs, which is ${maxHold}`, minHoldMs);
  return { minHold, maxHold: maxHold === NEVER ? 0 : maxHold };
}

function checkScope({ whileHolding, failOnDeadlock }: LockOptions, { followScopes }: Settings): void {
  const isHold = (hold: Partial<Lease> | undefined): boolean =>
    Array.isArray(hold?.names) && Array.isArray(hold.tokens);
  // The value is not shown, as it may be a handle's text.
  if (whileHolding !== undefined && !(Array.isArray(whileHolding) && whileHolding.every(isHold))) {
    throw new InvalidError("whileHolding must be an array of leases and handles");
  }
  if (failOnDeadlock !== undefined && checkFlag("failOnDeadlock", failOnDeadlock) && !followScopes && !whileHolding) {
    throw new InvalidError("failOnDeadlock needs whileHolding, or a client with followScopes, to know what is held");
  }
}

export function checkFlag(field: string, flag: unknown): boolean {
  if (typeof flag !== "boolean") throw wrong(field, "true or false", flag);
  return flag;
}

export function signalOf(options: CallOptions): AbortSignal | undefined {
  checkOptions(options);
  return options.signal;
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
