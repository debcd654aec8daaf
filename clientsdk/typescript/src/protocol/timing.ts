// Every time and duration here is in milliseconds. Times are readings of a monotonic clock.

export const NEVER = Infinity;
/** A longer timer would fire at once. */
export const MAX_TIMER = 2 ** 31 - 1;

/** How long a waiter allows for leaving the queue, and the least that a holder allows for a release. */
export const WITHDRAW_GRACE = 1000;
export const RELEASE_GRACE = 2000;
/** A wake-up this late means that the process was paused, and an answer may lie unread. */
export const PAUSE_SIGN = 50;
/** The longest promise that a holder takes once its process is exiting. */
export const EXIT_TTL = 2000;
/** How long a caller waits for its release. */
export const OVERDUE_AFTER = 20_000;
/** A deadline this near the end of a maximum hold is as good as there. */
export const MAXIMUM_SLACK = 1000;
/** After a long outage retries slow down: a waiter's place has lapsed, and a holder has time. */
export const LONG_OUTAGE = 30_000;
export const LONG_OUTAGE_FACTOR = 4;

const MIN_INTERVAL = 20;
const MAX_INTERVAL = 5000;
const PROBE_AFTER = 1000;
const MIN_PATIENCE = 50;
const FIRST_PATIENCE = 2000;
const MAX_PATIENCE = 5000;
const MIN_BACKOFF = 10;
const MAX_BACKOFF = 250;

/** The pause after a number of earlier failed rounds. `random` is in [0, 1). */
export function backoff(rounds: number, random: number): number {
  return Math.min(MIN_BACKOFF * 2 ** rounds, MAX_BACKOFF) * (1 - random / 2);
}

/** A broker's retry delay, and a part of it more. */
export function jittered(delay: number, random: number): number {
  return delay * (1 + random);
}

/** The time between heartbeats. A stream that has not been answered is probed sooner. */
export function heartbeatInterval(validFor: number, answered: boolean): number {
  return Math.min(Math.max(validFor / 4, MIN_INTERVAL), answered ? MAX_INTERVAL : PROBE_AFTER);
}

/** How long a message may go unanswered, when `left` remains until a holder would give up. */
export function patience(ttl: number, left: number, connecting: boolean): number {
  return Math.max(Math.min(ttl / 4, left / 2, MAX_PATIENCE), connecting ? FIRST_PATIENCE : MIN_PATIENCE);
}
