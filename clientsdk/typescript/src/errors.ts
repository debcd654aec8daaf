import type { Contender } from "./types.js";

export interface ErrorDetails {
  reason?: string | undefined;
  cause?: unknown;
}

/** The base of every error that this package raises. */
export class LockbrokerError extends Error {
  /** The exact cause as the API names it, such as "REASON_REVOKED", if there is one. */
  readonly reason: string | undefined;

  constructor(message: string, { reason, cause }: ErrorDetails = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.reason = reason;
  }
}

/** Someone else held or awaited the lock for as long as the caller would wait. */
export class BusyError extends LockbrokerError {
  override readonly name = "BusyError";
  /** Up to 16 of them, if the broker could read them. */
  readonly holders: readonly Contender[];

  constructor(message: string, details: ErrorDetails & { holders?: readonly Contender[] } = {}) {
    super(message, details);
    this.holders = details.holders ?? [];
  }
}

/** A lock was held and no longer is. */
export class LostError extends LockbrokerError {
  override readonly name = "LostError";
}

/** No broker could answer. It says nothing about the lock. */
export class UnavailableError extends LockbrokerError {
  override readonly name = "UnavailableError";
}

/** The request or the options are wrong. */
export class InvalidError extends LockbrokerError {
  override readonly name = "InvalidError";
}

/** The credentials are missing or wrong, or do not allow the call. */
export class DeniedError extends LockbrokerError {
  override readonly name = "DeniedError";
}

/** The name is in use as another kind of lock, or with other permits. */
export class MismatchError extends LockbrokerError {
  override readonly name = "MismatchError";
}

/** One of the broker's limits was reached. */
export class LimitError extends LockbrokerError {
  override readonly name = "LimitError";
}

/** A fault in the broker. */
export class InternalError extends LockbrokerError {
  override readonly name = "InternalError";
}

/** The lease has been released. */
export class ReleasedError extends LockbrokerError {
  override readonly name = "ReleasedError";
}

/** The client has been closed. */
export class ClosedError extends LockbrokerError {
  override readonly name = "ClosedError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
