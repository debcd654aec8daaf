import { NEVER } from "./timing.js";

/** What the machine knows of one stream. */
export class StreamState {
  open = true;
  /** The broker has taken the request up. */
  answered = false;
  /** It has said `queued` or `granted`. */
  served = false;
  granted = false;
  /** When to stop waiting for an answer. */
  silentAt = NEVER;
  /** This silence has been put down to a pause once. */
  excused = false;
  lastSentAt: number;

  /** The heartbeat that #sentAt starts with. 0 is the stream's first message. */
  #oldest = 0;
  readonly #sentAt: number[];

  constructor(
    readonly number: number,
    now: number,
  ) {
    this.lastSentAt = now;
    this.#sentAt = [now];
  }

  endSilence(): void {
    this.silentAt = NEVER;
    this.excused = false;
  }

  /** Notes a heartbeat, and returns its number. */
  beat(now: number): bigint {
    this.lastSentAt = now;
    return BigInt(this.#oldest + this.#sentAt.push(now) - 1);
  }

  /** Returns when a heartbeat was sent, if it was, and forgets those before it. */
  answer(heartbeat: bigint): number | undefined {
    const index = Number(heartbeat) - this.#oldest;
    const sentAt = this.#sentAt[index];
    if (sentAt !== undefined) {
      this.#sentAt.splice(0, index);
      this.#oldest += index;
    }
    return sentAt;
  }
}
