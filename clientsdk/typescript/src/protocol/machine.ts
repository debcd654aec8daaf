import {
  AcquireRequest,
  type AcquireResponse,
  type Granted,
  Mode,
  type Promise as LeasePromise,
  Reason,
} from "../generated/lockbroker/v1/lock.js";
import type { Action, Outcome } from "./action.js";
import { toDuration, toMs } from "./duration.js";
import { awaitsAcknowledgement, isLoss, isRetryable } from "./reasons.js";
import { StreamState } from "./stream.js";
import { backoff, heartbeatInterval, NEVER, patience, PAUSE_SIGN, RELEASE_GRACE, WITHDRAW_GRACE } from "./timing.js";

export interface Config {
  /** The first message, to which the machine adds `ttl`, `wait`, `leaseId` and `resume`. */
  request: AcquireRequest;
  ttl: number;
  /** NEVER for no limit. */
  wait: number;
  /** The number of brokers, and the index of the one to try first. */
  addresses: number;
  first: number;
  /** Returns a new secret of 16 to 64 bytes. */
  newLeaseId: () => Uint8Array;
  /** Returns a number in [0, 1), for jitter. */
  random: () => number;
}

type State = "waiting" | "confirming" | "holding" | "lost" | "releasing" | "done";

const BLANK = AcquireRequest.create();
const RELEASE = { ...BLANK, release: true };
const DOWNGRADE = { ...BLANK, downgrade: true };

/**
 * The client's side of one timed lease, with no I/O, timers or clock. It mirrors the Go SDK's
 * `protocol` package, whose documentation has the state table and the retry rules.
 *
 * A driver calls `start`, and then reports what happens. It carries out the returned actions in
 * order, and then reads `wakeAt` again. The time that it passes must never go back, and must be
 * read before the actions are carried out.
 */
export class Machine {
  /** The number of brokers, which may change as host names resolve anew. */
  addresses: number;

  readonly #config: Config;
  #state: State = "waiting";
  #waitEnd = NEVER;
  /** When the state has lasted too long. */
  #limit = NEVER;
  #leaseId: Uint8Array;
  /** Streams opened with this lease id. */
  #attempts = 0;
  #grant: Granted | undefined;
  /** The caller was told of the grant. */
  #handedOver = false;
  #deadline = 0;
  #validFor: number;
  #downgrade: "none" | "asked" | "sent" | "confirmed" = "none";
  #releaseSent = false;
  /** The outcome, however releasing goes. */
  #verdict: { outcome: Outcome; reason: Reason } | undefined;
  #stream = new StreamState(0, 0);
  #actions: Action[] = [];

  #address: number;
  /** Some broker has taken the request up. */
  #reached = false;
  #failuresInRound = 0;
  #failedRounds = 0;
  #failingSince = 0;
  #retryAt = NEVER;

  constructor(config: Config) {
    this.#config = config;
    this.addresses = config.addresses;
    this.#address = config.first;
    this.#validFor = config.ttl;
    this.#leaseId = config.newLeaseId();
  }

  /** When `wake` is next needed. */
  get wakeAt(): number {
    if (this.#state === "done") return NEVER;
    return Math.min(this.#limit, this.#retryAt, this.#stream.silentAt, this.#heartbeatAt());
  }

  /** When the latest promise ends. */
  get deadline(): number {
    return this.#deadline;
  }

  /** The first grant, with the tokens. It is fixed from the "granted" action on. */
  get grant(): Granted | undefined {
    return this.#grant;
  }

  held(now: number): boolean {
    return this.#state === "holding" && now < this.#deadline;
  }

  /** Sends the request. Call it once, first. */
  start(now: number): Action[] {
    this.#waitEnd = now + this.#config.wait;
    this.#open(now);
    return this.#actions;
  }

  /** Does what has become due. Calling it early does no harm. */
  wake(now: number): Action[] {
    this.#begin(now);
    if (this.#state === "done") return this.#actions;
    if (now >= this.#retryAt) this.#open(now);
    else if (now >= this.#stream.silentAt) this.#onSilence(now);
    if (now >= this.#heartbeatAt()) this.#heartbeat(now);
    return this.#actions;
  }

  /** Gives up the lock, withdraws a waiter or acknowledges a loss. It may be repeated. */
  release(now: number): Action[] {
    this.#begin(now);
    if (this.#state !== "releasing" && this.#state !== "done") this.#release(now);
    return this.#actions;
  }

  /** Asks to make the hold shared, if it is held and its grant allows that. It may be repeated. */
  downgrade(now: number): Action[] {
    this.#begin(now);
    if (this.#state === "holding" && this.#grant?.canDowngrade && this.#downgrade === "none") {
      this.#downgrade = "asked";
      this.#sendPending();
    }
    return this.#actions;
  }

  /** Takes a message. Those from a closed stream are ignored. */
  receive(now: number, stream: number, { event }: AcquireResponse): Action[] {
    this.#begin(now);
    if (!this.#isOpen(stream)) return this.#actions;
    switch (event?.$case) {
      case "queued":
        this.#onQueued(event.value.position);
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
        if (this.#releaseSent) this.#finish("released", Reason.UNSPECIFIED);
        break;
      case "move":
        if (this.#releaseSent) break;
        this.#reached = true;
        this.#onFailure(now, Reason.UNSPECIFIED);
        break;
      case undefined:
    }
    this.#sendPending();
    return this.#actions;
  }

  /** Says that a stream has ended or could not be opened, with UNSPECIFIED if no known reason came. */
  ended(now: number, stream: number, reason: Reason): Action[] {
    this.#begin(now);
    if (!this.#isOpen(stream)) return this.#actions;
    // A broker that is full during a failover must not cost a holder its lock.
    const tryNext = isRetryable(reason) || (this.#state === "holding" && reason === Reason.LIMIT_EXCEEDED);
    if (tryNext) this.#onFailure(now, reason);
    else if (this.#handedOver && (!this.#releaseSent || isLoss(reason))) this.#finishLost(reason);
    else if (this.#state === "releasing") this.#finish("unavailable", reason);
    else if (reason === Reason.LEASE_EXPIRED || reason === Reason.ZNODE_DELETED) this.#askAgain(now, reason);
    else this.#finish(reason === Reason.REVOKED ? "lost" : "refused", reason);
    return this.#actions;
  }

  /** Starts every input, so that nothing is believed after its time. */
  #begin(now: number): void {
    this.#actions = [];
    if (now < this.#limit) return;
    if (this.#state === "confirming") {
      this.#verdict = { outcome: "unavailable", reason: Reason.UNSPECIFIED };
      this.#release(now);
    } else if (this.#state === "holding") {
      this.#finishLost(Reason.LEASE_EXPIRED);
    } else if (this.#state === "lost" || this.#state === "releasing") {
      this.#finish("unavailable", Reason.UNSPECIFIED);
    }
  }

  #onQueued(position: number): void {
    if (this.#handedOver) return;
    this.#stream.heard();
    this.#stream.served = this.#reached = true;
    if (this.#state === "waiting") this.#actions.push({ kind: "queued", position });
  }

  #onGranted(now: number, grant: Granted): void {
    if (grant.fencingToken !== this.#grant?.fencingToken) {
      if (this.#handedOver) {
        // Another token is another hold, and someone else may have come between.
        this.#finishLost(Reason.LEASE_EXPIRED);
        return;
      }
      this.#grant = grant;
      this.#deadline = 0;
    }
    this.#stream.heard();
    this.#stream.granted = this.#stream.served = this.#reached = true;
    if (this.#state === "waiting") {
      this.#state = "confirming";
      this.#limit = Math.max(this.#waitEnd, now + this.#config.ttl);
    }
    if (grant.promise) this.#onPromise(now, grant.promise);
    if (this.#state === "confirming") this.#heartbeat(now);
    this.#onDowngraded(); // A resume that follows a downgrade asks for a shared hold.
  }

  #onRenewed(now: number, promise: LeasePromise): void {
    if (this.#stream.granted || !this.#handedOver) this.#stream.heard();
    if (this.#stream.granted) this.#onPromise(now, promise);
  }

  #onPromise(now: number, promise: LeasePromise): void {
    const sentAt = this.#stream.answer(promise.heartbeat);
    if (sentAt === undefined || !promise.validFor || this.#state === "lost") return;
    this.#validFor = Math.min(toMs(promise.validFor), this.#config.ttl);
    const extended = sentAt + this.#validFor > this.#deadline;
    if (extended) this.#deadline = sentAt + this.#validFor;

    const left = this.#deadline - now;
    if (this.#state === "confirming" && left > 0 && left >= this.#validFor / 2) {
      this.#state = "holding";
      this.#handedOver = true;
      this.#actions.push({ kind: "granted" });
    } else if (this.#state === "holding" && extended) {
      this.#actions.push({ kind: "extended" });
    }
    if (this.#state === "holding") this.#limit = this.#deadline;
  }

  #onDowngraded(): void {
    if (this.#state !== "holding" || this.#downgrade !== "sent") return;
    this.#downgrade = "confirmed";
    this.#actions.push({ kind: "downgraded" });
  }

  #onLost(now: number, reason: Reason): void {
    this.#stream.heard();
    if (this.#handedOver || this.#state === "releasing") {
      if (awaitsAcknowledgement(reason)) this.#lose(reason);
      else this.#finishLost(reason);
    } else if (reason === Reason.REVOKED) {
      this.#lose(reason);
      this.#release(now);
    } else {
      if (this.#stream.granted && awaitsAcknowledgement(reason)) this.#send(RELEASE);
      this.#askAgain(now, reason);
    }
  }

  #onSilence(now: number): void {
    const stream = this.#stream;
    if (now - stream.silentAt > PAUSE_SIGN && !stream.excused) {
      stream.excused = true;
      this.#expectAnswer(now);
      return;
    }
    this.#close(true);
    this.#onFailure(now, Reason.UNSPECIFIED);
  }

  /** Moves on from a stream that is of no more use. */
  #onFailure(now: number, reason: Reason): void {
    if (this.#releaseSent || this.#state === "lost") {
      this.#finish("unavailable", reason);
      return;
    }
    this.#close(false);
    if (this.#stream.served || (this.#stream.answered && reason !== Reason.NO_ZOOKEEPER)) this.#forgetFailures();
    if (this.#failuresInRound === 0 && this.#failedRounds === 0) this.#failingSince = now;
    this.#address = (this.#address + 1) % this.addresses;
    if (++this.#failuresInRound < this.addresses) {
      this.#open(now);
      return;
    }

    const giveUpAt = this.#handedOver ? this.#deadline : Math.min(this.#waitEnd, this.#failingSince + this.#config.ttl);
    if (!this.#reached || now >= giveUpAt) {
      this.#finish("unavailable", reason);
      return;
    }
    this.#retryAt = Math.min(now + backoff(this.#failedRounds++, this.#config.random()), giveUpAt);
    this.#failuresInRound = 0;
  }

  #forgetFailures(): void {
    this.#reached = true;
    this.#failuresInRound = this.#failedRounds = 0;
  }

  /** Starts over for a waiter whose request is gone. */
  #askAgain(now: number, reason: Reason): void {
    if (now >= this.#waitEnd) {
      this.#finish("unavailable", reason);
      return;
    }
    this.#close(false);
    this.#state = "waiting";
    this.#limit = NEVER;
    this.#leaseId = this.#config.newLeaseId();
    this.#grant = undefined;
    this.#attempts = this.#deadline = 0;
    this.#validFor = this.#config.ttl;
    this.#forgetFailures();
    this.#retryAt = now + backoff(0, this.#config.random());
  }

  #release(now: number): void {
    this.#state = "releasing";
    this.#limit = this.#handedOver ? Math.max(this.#deadline, now + RELEASE_GRACE) : now + WITHDRAW_GRACE;
    this.#sendPending();
  }

  /** Sends what the caller has asked for, if the stream is fit for it. */
  #sendPending(): void {
    const stream = this.#stream;
    if (!stream.open || this.#releaseSent) return;
    if (this.#state === "releasing" && (stream.answered || this.#attempts === 1)) {
      this.#releaseSent = true;
      stream.silentAt = NEVER;
      this.#send(RELEASE);
    } else if (this.#state === "holding" && this.#downgrade === "asked" && stream.answered) {
      this.#downgrade = "sent";
      this.#send(DOWNGRADE);
    }
  }

  /** Settles the outcome, and tells a caller that is using the lock. */
  #lose(reason: Reason): void {
    this.#verdict ??= { outcome: "lost", reason };
    if (this.#state !== "holding") return;
    this.#state = "lost";
    this.#stream.silentAt = NEVER;
    this.#actions.push({ kind: "lost", reason });
  }

  #finishLost(reason: Reason): void {
    this.#lose(reason);
    this.#finish("lost", reason);
  }

  #finish(outcome: Outcome, reason: Reason): void {
    this.#close(false);
    this.#state = "done";
    this.#actions.push({ kind: "done", ...(this.#verdict ?? { outcome, reason }) });
  }

  #isOpen(stream: number): boolean {
    return this.#stream.open && stream === this.#stream.number;
  }

  #open(now: number): void {
    const stream = this.#stream.number + 1;
    this.#retryAt = NEVER;
    this.#stream = new StreamState(stream, now);
    if (this.#handedOver) this.#expectAnswer(now);
    this.#actions.push({ kind: "open", stream, address: this.#address, message: this.#firstMessage(now) });
    this.#attempts++;
  }

  #firstMessage(now: number): AcquireRequest {
    const { request, ttl, wait } = this.#config;
    const message = { ...request, ttl: toDuration(ttl), leaseId: this.#leaseId };
    if (wait !== NEVER) message.wait = toDuration(Math.max(this.#waitEnd - now, 0));
    if (this.#attempts > 0) {
      message.resume = {
        attempt: this.#attempts,
        ticket: this.#grant?.ticket ?? new Uint8Array(),
        remaining: this.#grant && toDuration(Math.max(this.#deadline - now, 1)),
        bookmark: new Uint8Array(),
        heldFor: undefined,
      };
    }
    if (this.#downgrade === "sent" || this.#downgrade === "confirmed") message.mode = Mode.SHARED;
    return message;
  }

  #heartbeatAt(): number {
    if (!this.#stream.open || this.#releaseSent || this.#state === "lost") return NEVER;
    return this.#stream.lastSentAt + heartbeatInterval(this.#validFor, this.#stream.answered);
  }

  #heartbeat(now: number): void {
    this.#send({ ...BLANK, heartbeat: this.#stream.beat(now) });
    if (this.#stream.silentAt === NEVER) this.#expectAnswer(now);
  }

  #expectAnswer(now: number): void {
    const left = this.#handedOver ? this.#deadline - now : NEVER;
    this.#stream.silentAt = now + patience(this.#config.ttl, left, !this.#reached && !this.#stream.answered);
  }

  #send(message: AcquireRequest): void {
    this.#actions.push({ kind: "send", message });
  }

  #close(silent: boolean): void {
    if (!this.#stream.open) return;
    this.#stream.open = false;
    this.#stream.silentAt = NEVER;
    this.#actions.push({ kind: "close", silent });
  }
}
