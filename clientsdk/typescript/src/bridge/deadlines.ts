/** The most leases and queries that one thread can have under way. Pages that are never used take no memory. */
export const MAX_JOBS = 1 << 20;

/**
 * Each lease's deadline, by its job's number. The background thread writes them and the caller's
 * reads them, which is why a check is right even when messages between the two lie unread.
 */
export class Deadlines {
  /** A deadline in microseconds, or minus the reason for a loss. */
  readonly #cells: BigInt64Array;

  constructor(readonly memory = new SharedArrayBuffer(MAX_JOBS * BigInt64Array.BYTES_PER_ELEMENT)) {
    this.#cells = new BigInt64Array(memory);
  }

  set(job: number, deadline: number): void {
    Atomics.store(this.#cells, job, BigInt(Math.floor(deadline * 1000)));
  }

  lose(job: number, reason: number): void {
    Atomics.store(this.#cells, job, BigInt(-reason));
  }

  /** In the past after a loss. */
  get(job: number): number {
    return Number(Atomics.load(this.#cells, job)) / 1000;
  }

  /** Why the lease was lost, if the background thread has seen that it was. */
  lossReason(job: number): number | undefined {
    const cell = Atomics.load(this.#cells, job);
    return cell > 0n ? undefined : Number(-cell);
  }
}
