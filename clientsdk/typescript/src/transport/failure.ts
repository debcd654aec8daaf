import type { StatusObject } from "@grpc/grpc-js";

import * as errors from "../errors.js";
import { LockState, Reason } from "../generated/lockbroker/v1/lock.js";
import { toContender } from "../state.js";
import type { Contender } from "../types.js";
import { readField } from "./wire.js";

const ERROR_OF_REASON: Partial<Record<Reason, typeof errors.LockbrokerError>> = {
  [Reason.INVALID_REQUEST]: errors.InvalidError,
  [Reason.LIMIT_EXCEEDED]: errors.LimitError,
  [Reason.KIND_MISMATCH]: errors.MismatchError,
  [Reason.UNAUTHENTICATED]: errors.DeniedError,
  [Reason.DENIED]: errors.DeniedError,
  [Reason.INTERNAL]: errors.InternalError,
};

const REASON_OF_NAME = new Map(
  Object.values(Reason).flatMap((reason) => (typeof reason === "number" ? [[reasonName(reason), reason]] : [])),
);

export function reasonName(reason: Reason): string | undefined {
  return reason !== Reason.UNSPECIFIED && reason in Reason ? `REASON_${Reason[reason]}` : undefined;
}

/** Why one call to one broker failed. Most are retried, so it is no Error: that would cost a stack trace. */
export class Failure {
  static readonly SILENT = new Failure("no answer");
  static readonly DROPPED = new Failure("it dropped the request, or sent it elsewhere");

  constructor(
    readonly message: string,
    readonly reason = Reason.UNSPECIFIED,
    private readonly details?: Buffer,
  ) {}

  /** A status with no known reason came from gRPC or a proxy. */
  static of({ details, metadata }: StatusObject): Failure {
    const reason = REASON_OF_NAME.get(String(metadata.get("lockbroker-reason")[0]));
    return new Failure(details, reason, metadata.get("grpc-status-details-bin")[0] as Buffer | undefined);
  }

  toError(): errors.LockbrokerError {
    const reason = reasonName(this.reason);
    if (this.reason === Reason.BUSY) return new errors.BusyError(this.message, { reason, holders: this.#holders() });
    return new (ERROR_OF_REASON[this.reason] ?? errors.UnavailableError)(this.message, { reason });
  }

  /** The details are a google.rpc.Status, whose field 3 lists Any messages: 1 a type URL, 2 a value. */
  #holders(): Contender[] {
    try {
      return readField(this.details ?? new Uint8Array(), 3, (reader) => reader.bytes())
        .filter((any) => readField(any, 1, (reader) => reader.string())[0]?.endsWith("/lockbroker.v1.LockState"))
        .flatMap((any) => readField(any, 2, (reader) => LockState.decode(reader.bytes())))
        .flatMap((lock) => lock.holders.map(toContender));
    } catch {
      return []; // The lock is busy all the same.
    }
  }
}

/** The latest failure of each broker, to explain why none would do. */
export class Failures {
  readonly #latest = new Map<string, Failure>();

  add(broker: string, failure: Failure): void {
    this.#latest.delete(broker);
    this.#latest.set(broker, failure);
  }

  toString(): string {
    return Array.from(this.#latest, ([broker, failure]) => `${broker}: ${failure.message}`).join("; ");
  }

  toError(reason = Reason.UNSPECIFIED): errors.UnavailableError {
    const reasons = [...Array.from(this.#latest.values(), (failure) => failure.reason), reason];
    return new errors.UnavailableError(`lockbroker is unavailable: ${this.toString()}`, {
      reason: reasons.map(reasonName).findLast((name) => name !== undefined),
    });
  }
}
