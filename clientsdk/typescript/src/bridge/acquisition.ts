import { AsyncResource } from "node:async_hooks";

import { onAbort } from "../abort.js";
import { now } from "../clock.js";
import { errorOf, type Fault, InvalidError, LostError, ReleasedError } from "../errors.js";
import type { Scope } from "../generated/lockbroker/v1/lock.js";
import { Latch } from "../latch.js";
import { lossFault, lossMessage } from "../loss.js";
import { currentTrace } from "../trace.js";
import type { LockOptions } from "../types.js";
import type { Job, Link, Place } from "./link.js";
import type { JobReport, LockRequest, Order } from "./messages.js";

/** Why the caller may no longer use the lock, or wait for it. */
export class Ending {
  #why: { value: unknown } | undefined;

  /** Errors are made when first wanted: most never are, and the others get the caller's stack. */
  constructor(
    readonly isLoss: boolean,
    private readonly make: () => unknown,
  ) {}

  /** Not always an Error: a signal's reason can be any value. */
  get why(): unknown {
    return (this.#why ??= { value: this.make() }).value;
  }

  static of(fault: Fault): Ending {
    return new Ending(fault.kind === "lost", () => errorOf(fault));
  }
}

/** The caller's side of one request and then its lease. The lease rules run in the background thread. */
export class Acquisition implements Job {
  readonly names: readonly string[];
  /** Is called once, when the caller may no longer use the lock. It may call back in. */
  onEnded: ((why: unknown) => void) | undefined;

  readonly #link: Link;
  readonly #place: Place;
  #onPosition: LockOptions["onPosition"];
  /** Opens when the caller is granted the lock, or the lease is done. */
  readonly #decided = new Latch();
  /** Opens when the lease is done, or its release overdue. */
  readonly #settled = new Latch();
  #downgraded: Latch | undefined;
  #abandoned: Latch | undefined;
  /** One that is awaited keeps the process alive, even after a loss or once the client has closed. */
  #releasing: "no" | "awaited" | "overdue" = "no";
  #grant: { tokens: bigint[]; canDowngrade: boolean } | undefined;
  #ending: Ending | undefined;
  /** Why the request or its release has failed. */
  #failure: Ending | undefined;
  #done = false;

  constructor(link: Link, request: LockRequest, scope: Scope | undefined, onPosition: LockOptions["onPosition"]) {
    const [name] = request;
    this.names = typeof name === "string" ? [name] : name;
    this.#link = link;
    this.#onPosition = onPosition && AsyncResource.bind(onPosition);
    const { thread, job, session } = (this.#place = link.begin(this));
    thread.send(["acquire", job, session, currentTrace(), scope, ...request]);
  }

  get name(): string {
    return this.names[0] ?? "";
  }

  get remainingMs(): number {
    return this.ending() ? 0 : Math.max(this.#place.thread.deadlines.get(this.#place.job) - now(), 0);
  }

  /** Returns the tokens. If the signal aborts, this leaves the queue before it rejects. */
  async granted(signal: AbortSignal | undefined): Promise<bigint[]> {
    const stop = onAbort(signal, () => this.#withdraw(signal?.reason));
    await this.#decided.opened;
    stop?.();
    this.#onPosition = undefined;
    if (this.#grant && !this.ending()) return this.#grant.tokens;
    // A grant can be lost while its report lies unread, and no work may start under that.
    this.#order("release");
    throw this.#ending?.why;
  }

  /** Says why the lock may no longer be used, if so. It reads the clock, as reports may lie unread. */
  ending(): Ending | undefined {
    if (this.#ending || !this.#grant) return this.#ending;
    const { thread, job } = this.#place;
    // The clock comes first, so that a stall between the two readings cannot fake a loss.
    if (now() < thread.deadlines.get(job)) return undefined;
    const { reason, atMaximum, seen } = thread.deadlines.loss(job);
    if (!seen) this.#order("lapse");
    this.#end(Ending.of(lossFault(this.name, reason, atMaximum)));
    return this.#ending;
  }

  async downgrade(): Promise<void> {
    if (!this.ending()) {
      if (!this.#grant?.canDowngrade) {
        throw new InvalidError("only a fair, exclusive lock outside shared directories can be downgraded");
      }
      this.#downgraded ??= new Latch();
      this.#order("downgrade");
      await this.#downgraded.opened;
    }
    if (this.#ending) throw this.#ending.why;
  }

  /** Gives the lock up, and rejects if it was lost or no broker confirms. */
  async release(): Promise<void> {
    this.#release(new Ending(false, () => new ReleasedError(`lock ${JSON.stringify(this.name)} was released`)));
    await this.#settled.opened;
    const failure = this.#ending?.isLoss ? this.#ending : this.#failure;
    if (failure) throw failure.why;
  }

  /** Tells the caller to stop, but keeps the lock until it is released. */
  stepDown(why: unknown): void {
    if (!this.ending()) this.#end(new Ending(false, () => why));
  }

  /** Work may still be running under a lease, so it is not released here. */
  close(cause: unknown): Promise<void> {
    const { opened } = (this.#abandoned = new Latch());
    this.#withdraw(cause);
    const loss = (): LostError => new LostError(lossMessage(this.name, "the client was closed"), { cause });
    if (!this.ending()) this.#end(new Ending(true, loss));
    this.#order("abandon");
    this.#keepAlive(true);
    return opened;
  }

  receive(report: JobReport): void {
    switch (report[0]) {
      case "queued":
        this.#reportPosition(report[2]);
        break;
      case "granted": {
        if (this.#ending) break;
        const [, , canDowngrade, ...tokens] = report;
        this.#grant = { tokens, canDowngrade };
        this.#decided.open();
        break;
      }
      case "downgraded":
        this.#downgraded?.open();
        break;
      case "lost":
        this.#end(Ending.of(report[2]));
        this.#letProcessEnd();
        break;
      case "overdue":
        this.#releasing = "overdue";
        this.#settle(report[2]);
        this.#letProcessEnd();
        break;
      case "done":
        this.#finish(report[2]);
        break;
      case "abandoned":
        this.#abandoned?.open();
        this.#abandoned = undefined;
        this.#letProcessEnd();
        break;
      case "answer":
    }
  }

  #order(order: Order): void {
    if (!this.#done) this.#place.thread.send([order, this.#place.job]);
  }

  #keepAlive(keep: boolean): void {
    if (!this.#done) this.#place.thread.keepAlive(this.#place.job, keep);
  }

  /** The job may go on for all of a long ttl. */
  #letProcessEnd(): void {
    if (this.#releasing !== "awaited" && !this.#abandoned) this.#keepAlive(false);
  }

  #withdraw(why: unknown): void {
    if (!this.#grant) this.#release(new Ending(false, () => why));
  }

  /** Tells the caller before the message leaves. A loss that is due comes first, and is then the cause. */
  #release(ending: Ending): void {
    if (!this.ending()) this.#end(ending);
    if (this.#releasing !== "no") return;
    this.#releasing = "awaited";
    this.#order("release");
    this.#keepAlive(true);
  }

  /** The first cause stands. */
  #end(ending: Ending): void {
    if (this.#ending) return;
    this.#ending = ending;
    this.#downgraded?.open();
    this.onEnded?.(ending.why);
  }

  /** Leaves the queue if the callback throws, and passes the error to the waiting caller. */
  #reportPosition(position: number): void {
    try {
      if (!this.#ending) this.#onPosition?.(position);
    } catch (error) {
      this.#withdraw(error);
    }
  }

  #settle(fault: Fault | undefined): void {
    this.#failure = fault && Ending.of(fault);
    this.#settled.open();
  }

  #finish(fault: Fault | undefined): void {
    this.#done = true;
    this.#settle(fault);
    this.#link.end(this);
    // A holder has been told already, unless the background thread has died.
    if (fault && this.#grant) this.#end(Ending.of({ kind: "lost", message: lossMessage(this.name, fault.message) }));
    else if (this.#failure) this.#end(this.#failure);
    this.#decided.open();
    this.#abandoned?.open();
  }
}
