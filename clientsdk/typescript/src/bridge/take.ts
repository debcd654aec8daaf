import { onAbort } from "../abort.js";
import type { HandleState } from "../background/handles.js";
import { now } from "../clock.js";
import { errorOf, type Fault } from "../errors.js";
import { Reason, type Scope } from "../generated/lockbroker/v1/lock.js";
import { Latch } from "../latch.js";
import { lossFault } from "../loss.js";
import { currentTrace } from "../trace.js";
import type { Job, Link, Place } from "./link.js";
import type { JobReport, LockRequest } from "./messages.js";

/** The caller's side of a request for a handle. Either it accepts the answer, or the request is undone. */
export class Take implements Job {
  readonly #link: Link;
  readonly #place: Place;
  /** Opens when an answer is accepted, or the caller has waited long enough for the undoing. */
  readonly #decided = new Latch();
  #outcome: { handle: HandleState } | { why: unknown } | undefined;
  #fault: Fault | undefined;
  #done = false;

  constructor(link: Link, request: LockRequest, scope: Scope | undefined) {
    this.#link = link;
    const { thread, job, session } = (this.#place = link.begin(this));
    thread.send(["take", job, session, currentTrace(), scope, ...request]);
  }

  async granted(signal: AbortSignal | undefined): Promise<HandleState> {
    const stop = onAbort(signal, () => this.#giveUp("cancel", signal?.reason));
    await this.#decided.opened;
    stop?.();
    const outcome = this.#outcome ?? { why: this.#fault && errorOf(this.#fault) };
    if ("why" in outcome) throw outcome.why;
    return outcome.handle;
  }

  close(why: unknown): Promise<void> {
    this.#giveUp("abandon", why);
    return this.#decided.opened;
  }

  receive(report: JobReport): void {
    if (report[0] === "answer") this.#accept(report[2] as HandleState);
    if (report[0] !== "overdue" && report[0] !== "done") return;
    this.#fault = report[2];
    this.#done = report[0] === "done";
    if (this.#done) this.#link.end(this);
    else this.#place.thread.keepAlive(this.#place.job, false);
    this.#decided.open();
  }

  #accept(handle: HandleState): void {
    if (this.#outcome) return;
    // A grant can run out while its report lies unread.
    if (now() >= handle.deadline) {
      return this.#giveUp("cancel", errorOf(lossFault(handle.names[0] ?? "", Reason.LEASE_EXPIRED, false)));
    }
    this.#outcome = { handle };
    this.#place.thread.send(["next", this.#place.job]);
    this.#decided.open();
  }

  #giveUp(order: "cancel" | "abandon", why: unknown): void {
    this.#outcome ??= { why };
    if (!this.#done) this.#place.thread.send([order, this.#place.job]);
  }
}
