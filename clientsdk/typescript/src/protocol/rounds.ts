import { backoff, jittered, LONG_OUTAGE, LONG_OUTAGE_FACTOR } from "./timing.js";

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

  /** Ends a round, and returns the pause before the next. `left` is the time until a holder would give up. */
  next(now: number, random: number, ttl: number, left: number): number {
    const unhurried = left >= LONG_OUTAGE && now - this.#since >= Math.min(ttl, LONG_OUTAGE);
    const delay = jittered(Math.max(this.#notBefore - now, 0), random);
    this.#failures = 0;
    return Math.max(
      backoff(this.#failedRounds++, random) * (unhurried ? LONG_OUTAGE_FACTOR : 1),
      Math.min(delay, left / 2),
    );
  }
}
