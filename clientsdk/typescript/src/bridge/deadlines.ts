import { Reason } from "../generated/lockbroker/v1/lock.js";

/** The most leases and queries that one thread can have under way. Pages that are never used take no memory. */
export const MAX_JOBS = 1 << 20;

/**
 * Each lease's deadline, by its job's number. The background thread writes them and the caller's
 * reads them, which is why a check is right even when messages between the two lie unread.
 */
export class Deadlines {
  /** Twice a deadline in microseconds, or minus twice the reason for a loss. One more at a maximum hold. */
  readonly #cells: BigInt64Array;

  constructor(readonly memory = new SharedArrayBuffer(MAX_JOBS * BigInt64Array.BYTES_PER_ELEMENT)) {
    this.#cells = new BigInt64Array(memory);
  }

  set(job: number, deadline: number, atMaximum: boolean): void {
    Atomics.store(this.#cells, job, BigInt(Math.floor(deadline * 1000) * 2 + Number(atMaximum)));
  }

  lose(job: number, reason: number): void {
    Atomics.store(this.#cells, job, BigInt(-reason * 2) | (Atomics.load(this.#cells, job) & 1n));
  }

  /** In the past after a loss. */
  get(job: number): number {
    return Number(Atomics.load(this.#cells, job) >> 1n) / 1000;
  }

  /** Why a lease is past its deadline, and whether the background thread has seen that it is. */
  loss(job: number): { reason: Reason; atMaximum: boolean; seen: boolean } {
    const cell = Atomics.load(this.#cells, job);
    const seen = cell <= 1n;
    return { reason: seen ? Number(-(cell >> 1n)) : Reason.LEASE_EXPIRED, atMaximum: (cell & 1n) === 1n, seen };
  }
}
