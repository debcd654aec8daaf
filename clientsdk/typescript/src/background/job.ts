import type { Deadlines } from "../bridge/deadlines.js";
import type { Order, Report } from "../bridge/messages.js";

/** How long closing a client waits for brokers to hear of it. */
export const CLOSE_GRACE_MS = 1000;

/** The background thread's side of a lease or a query. Its last report is "done". */
export interface Job {
  start(): void;
  obey(order: Order): void;
  /** The process is exiting. Resolves when the brokers know all that they should. */
  exit?(): Promise<void>;
  /** Its timers are late, after a suspend. */
  wake?(): void;
}

/** The way back to the caller's thread. */
export interface Host {
  deadlines: Deadlines;
  report(report: Report): void;
}
