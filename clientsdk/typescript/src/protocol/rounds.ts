import { backoff, jittered, LONG_OUTAGE_FACTOR } from "./timing.js";

/** The search for a broker. A round is over when every broker has failed in a row. */
export class Rounds {
  /** Some broker has taken the request up. */
  reached = false;

  #failures = 0;
  #failedRounds = 0;
  /** When the last broker that took the request up failed. */
  #since = 0;
  #notBefore = 0;

  /** How many brokers have failed in this round. */
  get failures(): number {
    return this.#failures;
  }

  /** When the retry delays that brokers have given are over. */
  get notBefore(): number {
    return this.#notBefore;
  }

  delayUntil(time: number): void {
    this.reached = true;
    this.#notBefore = Math.max(this.#notBefore, time);
  }

  /** Forgets the failures so far, as a broker has served the request since. */
  restart(): void {
    this.reached = true;
    this.#failures = this.#failedRounds = 0;
  }

  fail(now: number): void {
    if (this.#failures++ === 0 && this.#failedRounds === 0) this.#since = now;
  }

  /** Ends a holder's round, and returns the pause before the next. `left` is the time until it would give up. */
  nextForHolder(now: number, random: number, left: number): number {
    return Math.max(this.#next(random), Math.min(this.#delay(now, random), left / 2));
  }

  /** Ends a waiter's round. One that has been without a broker for `ttl` has no place left to hurry for. */
  nextForWaiter(now: number, random: number, ttl: number): number {
    const factor = now - this.#since >= ttl ? LONG_OUTAGE_FACTOR : 1;
    return Math.max(this.#next(random) * factor, this.#delay(now, random));
  }

  #next(random: number): number {
    this.#failures = 0;
    return backoff(this.#failedRounds++, random);
  }

  #delay(now: number, random: number): number {
    return jittered(Math.max(this.#notBefore - now, 0), random);
  }
}
