import {
  type AcquireResponse,
  type Granted,
  type Promise as LeasePromise,
  type Queued,
  Reason,
} from "../generated/lockbroker/v1/lock.js";
import type { Action, Outcome } from "./action.js";
import type { Config } from "./config.js";
import { toMs } from "./duration.js";
import { Hold } from "./hold.js";
import { Line, type Owner } from "./line.js";
import { RELEASE } from "./messages.js";
import { awaitsAcknowledgement, isLoss, isWorthRetrying } from "./reasons.js";
import { State } from "./state.js";
import { NEVER, OVERDUE_AFTER, RELEASE_GRACE, WITHDRAW_GRACE } from "./timing.js";

/**
 * The client's side of one timed lease, with no I/O, timers or clock. It mirrors the Go SDK's
 * `protocol` package, whose documentation has the state table and the retry rules. This file has the
 * states; hold.ts has the promises, and line.ts the streams.
 *
 * A driver calls `start`, and then reports what happens. It carries out the returned actions in
 * order, and then reads `wakeAt` again. The time that it passes must never go back, and must be
 * read before the actions are carried out.
 */
export class Machine implements Owner {
  readonly #config: Config;
  readonly #line: Line;
  #hold: Hold;
  #state = State.Waiting;
  #limit = NEVER;
  /** When the caller has waited long enough for its release. */
  #overdueAt = NEVER;
  #downgrade: "none" | "asked" | "sent" | "confirmed" = "none";
  /** The outcome, however releasing goes. */
  #verdict: { outcome: Outcome; reason: Reason } | undefined;
  #actions: Action[] = [];

  constructor(config: Config) {
    this.#config = config;
    this.#hold = new Hold(config);
    this.#line = new Line(config, this);
  }

  get state(): State {
    return this.#state;
  }

  /** Its grant is fixed from the "granted" action on. */
  get hold(): Hold {
    return this.#hold;
  }

  /** When the state has lasted too long. */
  get limit(): number {
    return this.#state === State.Holding ? this.#hold.deadline : this.#limit;
  }

  /** When `wake` is next needed. */
  get wakeAt(): number {
    return this.#state === State.Done ? NEVER : Math.min(this.limit, this.#overdueAt, this.#line.wakeAt);
  }

  emit(action: Action): void {
    this.#actions.push(action);
  }

  /** Sends the request. Call it once, first. */
  start(now: number): Action[] {
    this.#line.start(now);
    return this.#actions;
  }

  /** Does what has become due. Calling it early does no harm. */
  wake(now: number): Action[] {
    this.#begin(now);
    if (this.#state === State.Done) return this.#actions;
    if (now >= this.#overdueAt) {
      this.#overdueAt = NEVER;
      this.emit({ kind: "overdue" });
    }
    this.#finishIfStuck(this.#line.wake(now), Reason.UNSPECIFIED);
    return this.#actions;
  }

  /** Gives up the lock, withdraws a waiter or acknowledges a loss. It may be repeated. */
  release(now: number): Action[] {
    this.#begin(now);
    if (this.#state < State.Leaving) this.#release(now);
    return this.#actions;
  }

  /** The process is about to end, perhaps with work running. A waiter withdraws; a holder takes short promises. */
  exit(now: number): Action[] {
    this.#begin(now);
    if (this.#state < State.Holding) {
      this.#release(now);
    } else if (this.#state === State.Holding && this.#hold.shorten(now)) {
      this.emit({ kind: "extended" });
      if (this.#line.stream.granted && this.#line.stream.open) this.#line.heartbeat(now);
    }
    return this.#actions;
  }

  /** `exit` for a closed client in a process that may live on: the lock is kept no longer than the present promise. */
  abandon(now: number): Action[] {
    if (this.#state === State.Holding) this.#hold.cap();
    return this.exit(now);
  }

  /** Asks to make the hold shared, if it is held and its grant allows that. It may be repeated. */
  downgrade(now: number): Action[] {
    this.#begin(now);
    if (this.#state === State.Holding && this.#hold.grant?.canDowngrade && this.#downgrade === "none") {
      this.#downgrade = "asked";
      this.#sendPending(now);
    }
    return this.#actions;
  }

  /** Takes a message. Those from a closed stream are ignored. */
  receive(now: number, stream: number, { event }: AcquireResponse): Action[] {
    this.#begin(now);
    if (!this.#isOpen(stream)) return this.#actions;
    switch (event?.$case) {
      case "queued":
        this.#onQueued(now, event.value);
        break;
      case "granted":
        this.#onGranted(now, event.value);
        break;
      case "renewed":
        this.#onRenewed(now, event.value);
        break;
      case "downgraded":
        this.#onDowngraded();
        break;
      case "lost":
        this.#onLost(now, event.value.reason);
        break;
      case "released":
        if (this.#state === State.Releasing) this.#finish("released");
        break;
      case "move":
        if (this.#state === State.Releasing) break;
        this.#line.rounds.reached = true;
        this.#onFailure(now, Reason.UNSPECIFIED);
        break;
      case undefined:
    }
    this.#sendPending(now);
    return this.#actions;
  }

  /** Says that a stream has ended or could not be opened, with UNSPECIFIED if no known reason came. */
  ended(now: number, stream: number, reason: Reason, retryAfter: number): Action[] {
    this.#begin(now);
    if (!this.#isOpen(stream)) return this.#actions;
    const { handedOver, durable } = this.#hold;
    const releasing = this.#state === State.Releasing;
    if (durable && this.#outlastsItsStream(reason)) this.#onDurableLoss(now, reason);
    else if (reason === Reason.LIMIT_EXCEEDED && retryAfter > 0) this.#onOverload(now, retryAfter);
    else if (isWorthRetrying(reason, this.#hold, releasing)) this.#onFailure(now, reason);
    else if (handedOver && (!releasing || isLoss(reason))) this.#finishLost(reason);
    else if (this.#state >= State.Leaving) this.#finish("unavailable", reason);
    else if (reason === Reason.LEASE_EXPIRED || reason === Reason.ZNODE_DELETED) this.#askAgain(now, reason);
    else this.#finish(reason === Reason.REVOKED ? "lost" : "refused", reason);
    return this.#actions;
  }

  /** Starts every input, so that nothing is believed after its time. */
  #begin(now: number): void {
    this.#actions = [];
    if (now < this.limit) return;
    if (this.#state === State.Confirming) {
      this.#verdict = { outcome: "unavailable", reason: Reason.UNSPECIFIED };
      this.#release(now);
    } else if (this.#state === State.Holding && this.#hold.durable && now < this.#hold.longUntil) {
      // The long promise may still stand, and then only a release passes the lock on.
      this.#lose(Reason.LEASE_EXPIRED);
      this.#limit = this.#hold.longUntil;
      this.#line.rest();
    } else if (this.#state === State.Holding) {
      this.#finishLost(Reason.LEASE_EXPIRED);
    } else if (this.#state !== State.Done) {
      this.#finish("unavailable");
    }
  }

  #onQueued(now: number, { position, bookmark }: Queued): void {
    if (this.#hold.handedOver) return;
    this.#line.served(now, bookmark);
    if (this.#state === State.Waiting) this.emit({ kind: "queued", position });
  }

  #onGranted(now: number, grant: Granted): void {
    const hold = this.#hold;
    // Another token is another hold, and someone else may have come between.
    if (hold.handedOver && grant.fencingToken !== hold.grant?.fencingToken)
      return this.#finishLost(Reason.LEASE_EXPIRED);
    this.#line.served(now, grant.bookmark);
    this.#line.stream.granted = true;
    hold.accept(now, grant);
    if (this.#state < State.Holding && hold.limitsIgnored) {
      this.#verdict = { outcome: "refused", reason: Reason.INVALID_REQUEST };
      return this.#release(now);
    }
    if (this.#state === State.Waiting) this.#enter(State.Confirming, Math.max(this.#line.waitEnd, now + hold.ttl));
    if (grant.promise) this.#onPromise(now, grant.promise);
    if (this.#state === State.Confirming || (this.#state === State.Holding && hold.shortened))
      this.#line.heartbeat(now);
    this.#onDowngraded(); // A resume that follows a downgrade asks for a shared hold.
  }

  #onRenewed(now: number, promise: LeasePromise): void {
    const { stream } = this.#line;
    if (stream.granted || !this.#hold.handedOver) this.#line.heard(now);
    else if (promise.progressing && this.#state !== State.Releasing) stream.endSilence();
    if (stream.granted) this.#onPromise(now, promise);
  }

  #onPromise(now: number, promise: LeasePromise): void {
    const sentAt = this.#line.stream.answer(promise.heartbeat);
    if (sentAt === undefined || !promise.validFor || this.#state === State.Lost) return;
    const extended = this.#hold.extend(sentAt, toMs(promise.validFor));
    if (this.#state === State.Confirming && this.#hold.isFresh(now)) {
      this.#enter(State.Holding);
      this.#hold.handedOver = true;
      this.emit({ kind: "granted" });
    } else if (this.#state === State.Holding && extended) {
      this.emit({ kind: "extended" });
    }
  }

  #onDowngraded(): void {
    if (this.#state !== State.Holding || this.#downgrade !== "sent") return;
    this.#downgrade = "confirmed";
    this.emit({ kind: "downgraded" });
  }

  #onLost(now: number, reason: Reason): void {
    this.#line.heard(now);
    if (this.#hold.handedOver || this.#state >= State.Leaving) {
      if (awaitsAcknowledgement(reason)) this.#lose(reason);
      else this.#finishLost(reason);
    } else if (reason === Reason.REVOKED) {
      this.#lose(reason);
      this.#release(now);
    } else {
      if (this.#line.stream.granted && awaitsAcknowledgement(reason)) this.#line.send(RELEASE);
      this.#askAgain(now, reason);
    }
  }

  /** Whether a durable lease whose stream ends so is lost, but has a znode that its release must remove. */
  #outlastsItsStream(reason: Reason): boolean {
    const state = this.#state;
    const releaseMayBeLate = state === State.Releasing && this.#line.stream.answered;
    return state === State.Lost || (awaitsAcknowledgement(reason) && (state === State.Holding || releaseMayBeLate));
  }

  #onDurableLoss(now: number, reason: Reason): void {
    this.#lose(reason);
    if (this.#state === State.Releasing) this.#line.releaseAfresh(now);
    else this.#line.close();
  }

  #onOverload(now: number, retryAfter: number): void {
    const line = this.#line;
    line.rounds.delayUntil(now + retryAfter);
    // A first stream that was only refused had no effect, so there is nothing to resume.
    if (line.id.streams === 1 && !line.stream.served) {
      if (this.#state === State.Releasing) return this.#finish("released");
      line.forget();
    }
    this.#onFailure(now, Reason.LIMIT_EXCEEDED);
  }

  #onFailure(now: number, reason: Reason): void {
    this.#finishIfStuck(this.#line.fail(now, reason), reason);
  }

  #finishIfStuck(outcome: Outcome | undefined, reason: Reason): void {
    if (outcome) this.#finish(outcome, outcome === "refused" ? Reason.LIMIT_EXCEEDED : reason);
  }

  /** Starts over for a waiter whose request is gone. */
  #askAgain(now: number, reason: Reason): void {
    if (now >= this.#line.waitEnd) return this.#finish("unavailable", reason);
    this.#enter(State.Waiting);
    this.#hold = new Hold(this.#config);
    this.#line.startOver(now);
  }

  #release(now: number): void {
    const { handedOver, durable } = this.#hold;
    const line = this.#line;
    this.#enter(State.Leaving, handedOver ? Math.max(this.limit, now + RELEASE_GRACE) : now + WITHDRAW_GRACE);
    if (handedOver) this.#overdueAt = now + OVERDUE_AFTER;
    // No resume can bring a durable lease's znode back, so its release waits for none.
    if (durable && !(line.stream.open && line.stream.granted)) {
      this.#enter(State.Releasing, this.#limit);
      line.releaseAfresh(now);
    } else if (line.stream.open || handedOver) this.#sendPending(now);
    else if (line.id.streams === 0) this.#finish("released");
    else if (line.canBeFound) line.open(now);
    else this.#finish("unavailable");
  }

  /** Sends what the caller has asked for, if the stream is fit for it. */
  #sendPending(now: number): void {
    const { stream, id } = this.#line;
    if (!stream.open) return;
    if (this.#state === State.Leaving && (stream.answered || id.streams === 1)) {
      this.#enter(State.Releasing, this.#limit);
      this.#line.release(now);
    } else if (this.#state === State.Holding && this.#downgrade === "asked" && stream.answered) {
      this.#downgrade = "sent";
      this.#line.downgrade();
    }
  }

  /** Settles the outcome, and tells a caller that is using the lock. */
  #lose(reason: Reason): void {
    this.#verdict ??= { outcome: "lost", reason };
    if (this.#state !== State.Holding) return;
    this.#enter(State.Lost, this.#hold.deadline);
    this.#line.stream.endSilence();
    this.emit({ kind: "lost", reason });
  }

  #finishLost(reason: Reason): void {
    this.#lose(reason);
    this.#finish("lost", reason);
  }

  #finish(outcome: Outcome, reason = Reason.UNSPECIFIED): void {
    this.#line.close();
    this.#enter(State.Done);
    this.emit({ kind: "done", ...(this.#verdict ?? { outcome, reason }) });
  }

  #enter(state: State, limit = NEVER): void {
    this.#state = state;
    this.#limit = limit;
  }

  #isOpen(number: number): boolean {
    return this.#line.stream.open && number === this.#line.stream.number;
  }
}
