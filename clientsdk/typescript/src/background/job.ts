import type { Deadlines } from "../bridge/deadlines.js";
import type { Order, Report } from "../bridge/messages.js";

/** The background thread's side of a lease or a query. Its last report is "done". */
export interface Job {
  start(): void;
  obey(order: Order): void;
}

/** The way back to the caller's thread. */
export interface Host {
  deadlines: Deadlines;
  report(report: Report): void;
}
