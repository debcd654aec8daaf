import { randomBytes } from "node:crypto";

import { onAbort } from "./abort.js";
import { InvalidError, type LockbrokerError, LostError, UnavailableError } from "./errors.js";
import { type AcquireResponse, type Granted, Reason } from "./generated/lockbroker/v1/lock.js";
import type { LockRequest } from "./input.js";
import { Latch } from "./latch.js";
import type { Action, Outcome } from "./protocol/action.js";
import { Machine } from "./protocol/machine.js";
import { NEVER } from "./protocol/timing.js";
import { AcquireStream, type StreamListener } from "./transport/acquire-stream.js";
import type { Brokers } from "./transport/brokers.js";
import { Failure, Failures, reasonName } from "./transport/failure.js";

const LOSSES: Partial<Record<Reason, string>> = {
  [Reason.LEASE_EXPIRED]: "its lease ran out",
  [Reason.REVOKED]: "it was revoked",
  [Reason.ZNODE_DELETED]: "its znode was deleted",
  [Reason.SESSION_LOST]: "the broker's ZooKeeper session ended",
  [Reason.BROKER_STOPPING]: "the broker stopped",
};

const newLeaseId = (): Uint8Array => randomBytes(16);

/** Connects one lease's state machine to gRPC and the clock. */
export class Driver implements StreamListener {
  /** Is called once, when the caller may no longer use the lock. It may call back in. */
  onEnded: ((why: unknown) => void) | undefined;

  readonly #machine: Machine;
  readonly #done = new Latch();
  /** Opens when the caller is granted the lock, or the lease is done. */
  readonly #decided = new Latch();
  #downgraded: Latch | undefined;
  #granted: Granted | undefined;
  /** Why the caller may no longer use the lock, or wait for it. A signal's reason can be any value. */
  #ended: { why: unknown } | undefined;
  /** What went wrong, once the lease is done. */
  #error: LockbrokerError | undefined;

  #stream: AcquireStream | undefined;
  #failures: Failures | undefined;
  #timer: NodeJS.Timeout | undefined;
  #timerAt = NEVER;

  /** The driver is in `live` from `acquire` until it is done. */
  constructor(
    readonly request: LockRequest,
    private readonly brokers: Brokers,
    private readonly live: Set<Driver>,
  ) {
    const { message, ttl, wait } = request;
    const { endpoints, first } = brokers;
    const addresses = endpoints.length;
    this.#machine = new Machine({ request: message, ttl, wait, addresses, first, newLeaseId, random: Math.random });
  }

  /** Resolves when the lease is over and its stream is closed. */
  get done(): Promise<void> {
    return this.#done.opened;
  }

  get deadline(): number {
    return this.#machine.deadline;
  }

  /** If the signal aborts, this leaves the queue before it rejects. */
  async acquire(signal: AbortSignal | undefined): Promise<Granted> {
    this.brokers.closing.throwIfAborted();
    signal?.throwIfAborted();
    this.live.add(this);
    this.#apply(this.#machine.start(performance.now()));
    const stop = onAbort(signal, () => {
      if (!this.#granted) this.#release(signal?.reason);
    });
    await this.#decided.opened;
    stop?.();
    if (!this.#granted) throw this.#ended?.why;
    return this.#granted;
  }

  /** Says why the lock may no longer be used, if so. It reads the clock, as timers may be overdue. */
  ended(): { why: unknown } | undefined {
    const now = performance.now();
    if (!this.#ended && !this.#machine.held(now)) this.#apply(this.#machine.wake(now));
    return this.#ended;
  }

  async downgrade(): Promise<void> {
    if (!this.ended()) {
      if (!this.#granted?.canDowngrade) {
        throw new InvalidError("only a fair, exclusive lock outside shared directories can be downgraded");
      }
      this.#downgraded ??= new Latch();
      this.#apply(this.#machine.downgrade(performance.now()));
      await this.#downgraded.opened;
    }
    if (this.#ended) throw this.#ended.why;
  }

  /** Gives the lock up, and rejects if it was lost or no broker confirms. */
  async release(why: Error): Promise<void> {
    this.#release(why);
    await this.done;
    if (this.#ended?.why instanceof LostError) throw this.#ended.why;
    if (this.#error) throw this.#error;
  }

  /** Ends the lease of a client that is closing. Returns the error if a held lock's release is not confirmed. */
  async abandon(cause: unknown): Promise<UnavailableError | undefined> {
    this.#release(this.#granted ? new LostError(this.#lossMessage("the client was closed"), { cause }) : cause);
    await this.done;
    return this.#granted && this.#error instanceof UnavailableError ? this.#error : undefined;
  }

  onMessage(stream: AcquireStream, message: AcquireResponse): void {
    const event = message.event?.$case;
    if (event === "granted" || event === "queued") this.#prefer(stream);
    this.#apply(this.#machine.receive(performance.now(), stream.number, message));
  }

  onEnd(stream: AcquireStream, { reason }: Failure): void {
    if (reason === Reason.BUSY) this.#prefer(stream);
    this.#apply(this.#machine.ended(performance.now(), stream.number, reason));
  }

  #prefer(stream: AcquireStream): void {
    if (stream.number > 1) this.brokers.preferred = stream.endpoint;
  }

  /** Tells the caller before the message leaves, unless a loss is due, which is then the cause. */
  #release(why: unknown): void {
    const actions = this.#machine.release(performance.now());
    if (!actions.some(({ kind }) => kind === "lost")) this.#end(why);
    this.#apply(actions);
  }

  /** The first cause stands. */
  #end(why: unknown): void {
    if (this.#ended) return;
    this.#ended = { why };
    this.#downgraded?.open();
    this.onEnded?.(why);
  }

  #apply(actions: Action[]): void {
    let lastFailure = Failure.SILENT;
    for (const action of actions) {
      switch (action.kind) {
        case "open":
          this.#open(action);
          break;
        case "send":
          this.#stream?.send(action.message);
          break;
        case "close":
          lastFailure = this.#close(action.silent, actions.at(-1));
          break;
        case "queued":
          this.#reportPosition(action.position);
          break;
        case "granted":
          this.#granted = this.#machine.grant;
          this.#failures = undefined;
          this.#decided.open();
          break;
        case "extended":
          this.#failures = undefined;
          break;
        case "downgraded":
          this.#downgraded?.open();
          break;
        case "lost":
          this.#end(this.#lostError(action.reason));
          break;
        case "done":
          this.#finish(action.outcome, action.reason, lastFailure);
      }
    }
    this.#setTimer();
  }

  #open({ stream, address, message }: Action & { kind: "open" }): void {
    const { endpoints } = this.brokers;
    const endpoint = endpoints[address % endpoints.length];
    this.#machine.addresses = endpoints.length;
    this.#stream = endpoint && new AcquireStream(stream, endpoint, message, this);
  }

  /** Notes the stream's failure, unless the last action shows that a broker has had the last word. */
  #close(silent: boolean, last: Action | undefined): Failure {
    const stream = this.#stream;
    const failure = stream?.failure ?? Failure.SILENT;
    this.#stream = undefined;
    stream?.close(silent);
    if (stream && (last?.kind !== "done" || last.outcome === "unavailable")) {
      (this.#failures ??= new Failures()).add(stream.endpoint.label, failure);
      this.brokers.refresh();
    }
    return failure;
  }

  /** Leaves the queue if the callback throws, and passes the error to the waiting caller. */
  #reportPosition(position: number): void {
    try {
      this.request.onPosition?.(position);
    } catch (error) {
      this.#release(error);
    }
  }

  #finish(outcome: Outcome, reason: Reason, lastFailure: Failure): void {
    if (outcome === "refused") this.#error = lastFailure.toError();
    if (outcome === "lost") this.#error = this.#lostError(reason);
    if (outcome === "unavailable") this.#error = (this.#failures ?? new Failures()).toError(reason);
    clearTimeout(this.#timer);
    this.live.delete(this);
    this.#end(this.#error);
    this.#decided.open();
    this.#done.open();
  }

  #lostError(reason: Reason): LostError {
    const why = LOSSES[reason] ?? `the broker ended its lease with ${reasonName(reason) ?? "no known reason"}`;
    const failures = this.#failures ? ` (${this.#failures.toString()})` : "";
    return new LostError(this.#lossMessage(why + failures), { reason: reasonName(reason) });
  }

  #lossMessage(why: string): string {
    return `lock ${JSON.stringify(this.request.names[0])} was lost: ${why}`;
  }

  /** Only ever brings the timer forward: one that fires early just sets itself again. */
  #setTimer(): void {
    const at = this.#machine.wakeAt;
    if (at >= this.#timerAt) return;
    clearTimeout(this.#timer);
    this.#timerAt = at;
    this.#timer = setTimeout(this.#onTimer, Math.max(Math.ceil(at - performance.now()), 1));
  }

  readonly #onTimer = (): void => {
    this.#timerAt = NEVER;
    this.#apply(this.#machine.wake(performance.now()));
  };
}
