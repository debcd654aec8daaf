import type { IncomingHttpHeaders } from "node:http2";
import { unescape } from "node:querystring";

import { type Fault, messageOf } from "../errors.js";
import { type Failure as ChannelFailure, type LockState, Reason } from "../generated/lockbroker/v1/lock.js";
import { toMs } from "../protocol/duration.js";
import { isLoss, isRetryable, reasonName } from "../protocol/reasons.js";
import type { ErrorKind } from "../types.js";
import { type Details, readDetails } from "./details.js";
import { toContender } from "./state.js";

const KIND_OF_REASON: Partial<Record<Reason, ErrorKind>> = {
  [Reason.BUSY]: "busy",
  [Reason.INVALID_REQUEST]: "invalid",
  [Reason.LIMIT_EXCEEDED]: "limit",
  [Reason.KIND_MISMATCH]: "mismatch",
  [Reason.UNAUTHENTICATED]: "denied",
  [Reason.DENIED]: "denied",
  [Reason.INTERNAL]: "internal",
};

const REASON_OF_NAME = new Map(
  Object.values(Reason).flatMap((reason) => (typeof reason === "number" ? [[reasonName(reason), reason]] : [])),
);

/** Carries a fault out of a query. */
export class Refusal extends Error {
  constructor(
    readonly fault: Fault,
    /** An overloaded broker's retry delay, or 0. */
    readonly retryAfter = 0,
  ) {
    super(fault.message);
  }

  static faultOf(error: unknown): Fault {
    return error instanceof Refusal ? error.fault : { kind: "internal", message: messageOf(error) };
  }
}

/** Why one call to one broker failed. Most are retried, so it is no Error: that would cost a stack trace. */
export class Failure {
  static readonly SILENT = new Failure("no answer");
  static readonly CUT = new Failure("the connection or the call was cut");
  /** A proxy may pass only the lock service. */
  static readonly UNIMPLEMENTED = new Failure("it does not have this call");
  static readonly TOO_OLD = new Failure("it is too old for leases that outlive their process; upgrade it");
  static readonly DROPPED = new Failure("it dropped the request");
  static readonly MOVED = new Failure("it is stopping, or has lost ZooKeeper");

  constructor(
    readonly message: string,
    readonly reason = Reason.UNSPECIFIED,
    /** A retry delay in milliseconds, or 0. */
    readonly retryAfter = 0,
    private readonly details: Details = {},
  ) {}

  /** The broker is out of order, rather than refusing. */
  get isOutage(): boolean {
    return isRetryable(this.reason);
  }

  get isOverload(): boolean {
    return this.reason === Reason.LIMIT_EXCEEDED && this.retryAfter > 0;
  }

  /** A status with no known reason came from gRPC or a proxy. */
  static ofStatus(trailers: IncomingHttpHeaders): Failure {
    const { "grpc-status": status, "grpc-message": message, "lockbroker-reason": reason } = trailers;
    if (status === "0") return Failure.DROPPED;
    if (status === "12") return Failure.UNIMPLEMENTED;
    const text = message ? unescape(String(message)) : `gRPC status ${String(status)}`;
    return new Failure(
      text,
      REASON_OF_NAME.get(String(reason)),
      Math.max(Number(trailers["lockbroker-retry-after-ms"]), 1) || 0,
      readDetails(String(trailers["grpc-status-details-bin"] ?? "")),
    );
  }

  static ofChannel({ message, reason, retryAfter, lock, deadlock }: ChannelFailure): Failure {
    return new Failure(
      message,
      reason in Reason ? reason : Reason.UNSPECIFIED,
      retryAfter && Math.max(toMs(retryAfter), 1),
      { lock, deadlock },
    );
  }

  toFault(): Fault {
    const kind = KIND_OF_REASON[this.reason] ?? (isLoss(this.reason) ? "lost" : "unavailable");
    const { lock, deadlock } = this.details;
    const message = this.message + (deadlock ? "" : heldBy(lock));
    return {
      kind,
      message,
      reason: reasonName(this.reason),
      holders: lock?.holders.map(toContender),
      cycle: deadlock?.cycle,
    };
  }
}

function heldBy(lock: LockState | undefined): string {
  if (!lock?.holders[0]) return "";
  const others = Math.max(lock.holderCount, lock.holders.length) - 1;
  return `, held by ${JSON.stringify(lock.holders[0].owner)}${others > 0 ? ` and ${others} more` : ""}`;
}

/** The latest failure of each broker, to explain why none would do. */
export class Failures {
  readonly #latest = new Map<string, Failure>();

  add(broker: string, failure: Failure): void {
    this.#latest.delete(broker);
    this.#latest.set(broker, failure);
  }

  /** The refusal with the longest retry delay, if any. */
  get overload(): Failure | undefined {
    return [...this.#latest.values()]
      .filter(({ isOverload }) => isOverload)
      .sort((a, b) => b.retryAfter - a.retryAfter)[0];
  }

  /** The error of a call that every broker has failed. */
  toRefusal(): Refusal {
    const { overload } = this;
    return new Refusal((overload ?? this).toFault(), overload?.retryAfter);
  }

  toString(): string {
    return Array.from(this.#latest, ([broker, failure]) => `${broker}: ${failure.message}`).join("; ");
  }

  toFault(reason = Reason.UNSPECIFIED): Fault {
    const failures = [...this.#latest.values()];
    if (failures.length > 0 && failures.every((failure) => failure === Failure.TOO_OLD)) {
      return { kind: "invalid", message: `no broker has this call: ${this.toString()}` };
    }
    const reasons = [...failures.map((failure) => failure.reason), reason];
    return {
      kind: "unavailable",
      message: `lockbroker is unavailable: ${this.toString()}`,
      reason: reasons.map(reasonName).findLast((name) => name !== undefined),
    };
  }
}
