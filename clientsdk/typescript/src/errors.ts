import { types } from "node:util";

import { contenderOf, copies } from "./results.js";
import type { Contender, DeadlockStep, ErrorKind } from "./types.js";

export interface ErrorDetails {
  reason?: string | undefined;
  cause?: unknown;
}

interface BusyDetails extends ErrorDetails {
  holders?: readonly Contender[];
}

/** The base of every error that this package raises. */
export class LockbrokerError extends Error {
  /** The word for this error in every SDK. Unlike `instanceof`, it holds across copies of the package. */
  readonly kind: ErrorKind = "internal";
  /** The exact cause as the API names it, such as "REASON_REVOKED", if there is one. */
  readonly reason: string | undefined;

  constructor(message: string, { reason, cause }: ErrorDetails = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.reason = reason;
  }
}

/** Someone else held or awaited the lock for as long as the caller would wait. */
export class BusyError extends LockbrokerError {
  override readonly name: "BusyError" | "DeadlockError" = "BusyError";
  override readonly kind = "busy";
  /** Up to 16 of them, if the broker could read them. */
  readonly holders: readonly Contender[];

  constructor(message: string, details: BusyDetails = {}) {
    super(message, details);
    this.holders = details.holders ?? [];
  }
}

/** The wait could never have ended, as it was part of a cycle. Release what you hold before you try again. */
export class DeadlockError extends BusyError {
  override readonly name = "DeadlockError";
  /** It starts with the caller's own wait. Each step's holder waits in the next, and the last one's is the caller. */
  readonly cycle: readonly DeadlockStep[];

  constructor(message: string, details: BusyDetails & { cycle?: readonly DeadlockStep[] } = {}) {
    super(message, details);
    this.cycle = details.cycle ?? [];
  }
}

/** A lock was held and no longer is. */
export class LostError extends LockbrokerError {
  override readonly name = "LostError";
  override readonly kind = "lost";
}

/** No broker could answer. It says nothing about the lock. */
export class UnavailableError extends LockbrokerError {
  override readonly name = "UnavailableError";
  override readonly kind = "unavailable";
}

/** The request or the options are wrong. */
export class InvalidError extends LockbrokerError {
  override readonly name = "InvalidError";
  override readonly kind = "invalid";
}

/** The credentials are missing or wrong, or do not allow the call. */
export class DeniedError extends LockbrokerError {
  override readonly name = "DeniedError";
  override readonly kind = "denied";
}

/** The name is in use as another kind of lock, or with other permits. */
export class MismatchError extends LockbrokerError {
  override readonly name = "MismatchError";
  override readonly kind = "mismatch";
}

/** One of the broker's limits was reached. */
export class LimitError extends LockbrokerError {
  override readonly name = "LimitError";
  override readonly kind = "limit";
}

/** A fault in the broker, or in this package. */
export class InternalError extends LockbrokerError {
  override readonly name = "InternalError";
  override readonly kind = "internal";
}

/** The lease has been released. */
export class ReleasedError extends LockbrokerError {
  override readonly name = "ReleasedError";
  override readonly kind = "released";
}

/** The client has been closed. */
export class ClosedError extends LockbrokerError {
  override readonly name = "ClosedError";
  override readonly kind = "closed";
}

const ERROR_OF_KIND = {
  busy: BusyError,
  lost: LostError,
  unavailable: UnavailableError,
  invalid: InvalidError,
  denied: DeniedError,
  mismatch: MismatchError,
  limit: LimitError,
  internal: InternalError,
  released: ReleasedError,
  closed: ClosedError,
};

/** An error as plain data, which can pass between threads and costs no stack trace. */
export interface Fault {
  kind: ErrorKind;
  message: string;
  reason?: string | undefined;
  holders?: Contender[] | undefined;
  cycle?: DeadlockStep[] | undefined;
}

export function errorOf({ kind, message, reason, holders = [], cycle }: Fault): LockbrokerError {
  const details = { reason, holders: Array.from(holders, contenderOf) };
  return cycle
    ? new DeadlockError(message, { ...details, cycle: copies(cycle) })
    : new ERROR_OF_KIND[kind](message, details);
}

/** Node's own errors are no instances of a test sandbox's Error. */
export function messageOf(error: unknown): string {
  return error instanceof Error || types.isNativeError(error) ? error.message : String(error);
}
