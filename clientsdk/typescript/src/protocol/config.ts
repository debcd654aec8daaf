import type { AcquireRequest } from "../generated/lockbroker/v1/lock.js";

/** One request, and what its machine needs from outside. */
export interface Config {
  /** The first message, to which the machine adds `ttl`, `wait`, `leaseId` and `resume`. */
  request: AcquireRequest;
  ttl: number;
  /** NEVER for no limit. */
  wait: number;
  /** It is read whenever needed, as both facts can change. */
  brokers: {
    readonly count: number;
    /** The client has reached one, with any call. */
    readonly reached: boolean;
  };
  /** Returns a new secret of 16 to 64 bytes. */
  newLeaseId: () => Uint8Array;
  /** Returns a number in [0, 1), for jitter. */
  random: () => number;
}
