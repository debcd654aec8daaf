// Results as the caller gets them: made of its own realm's objects, which matters under Jest, and fit for JSON.

import type { Contender, LockState } from "./types.js";

/** Makes JSON.stringify write the bigints in an object or array as decimal strings, which lose no digits. */
export function serialisable<T extends object>(value: T): T {
  return Object.defineProperty(value, "toJSON", { value: toJSON });
}

export function toJSON(this: object): object {
  const plain = (value: unknown): unknown => (typeof value === "bigint" ? String(value) : value);
  if (Array.isArray(this)) return this.map(plain);
  return Object.fromEntries(Object.entries(this).map(([key, value]) => [key, plain(value)]));
}

export function tokensOf(tokens: readonly bigint[]): bigint[] {
  return serialisable([...tokens]);
}

export function contenderOf(contender: Contender): Contender {
  return serialisable({
    ...contender,
    since: new Date(contender.since.getTime()),
    waitsFor: copies(contender.waitsFor),
  });
}

export function copies<T extends object>(records: readonly T[]): T[] {
  return Array.from(records, (record) => ({ ...record }));
}

export function lockStateOf(lock: LockState): LockState {
  return { ...lock, holders: Array.from(lock.holders, contenderOf), waiters: Array.from(lock.waiters, contenderOf) };
}
