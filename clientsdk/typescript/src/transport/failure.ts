import type { StatusObject } from "@grpc/grpc-js";

import * as errors from "../errors.js";
import { type Contender, type Failure as ChannelFailure, Reason } from "../generated/lockbroker/v1/lock.js";
import { toContender } from "../state.js";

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
    private readonly holders: Contender[] = [],
  ) {}

  /** A status with no known reason came from gRPC or a proxy. */
  static ofStatus({ details, metadata }: StatusObject): Failure {
    return new Failure(details, REASON_OF_NAME.get(String(metadata.get("lockbroker-reason")[0])));
  }

  static ofChannel({ message, reason, lock }: ChannelFailure): Failure {
    return new Failure(message, reason in Reason ? reason : Reason.UNSPECIFIED, lock?.holders);
  }

  toError(): errors.LockbrokerError {
    const reason = reasonName(this.reason);
    if (this.reason === Reason.BUSY) {
      return new errors.BusyError(this.message, { reason, holders: this.holders.map(toContender) });
    }
    return new (ERROR_OF_REASON[this.reason] ?? errors.UnavailableError)(this.message, { reason });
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
