import { type AcquireRequest, Policy, Reason, type Scope } from "../generated/lockbroker/v1/lock.js";
import type { Action, Outcome } from "./action.js";
import type { Config } from "./config.js";
import { timeLeft, toMs } from "./duration.js";
import type { Hold } from "./hold.js";
import { DOWNGRADE, heartbeat, LeaseId, RELEASE } from "./messages.js";
import { Rounds } from "./rounds.js";
import { State } from "./state.js";
import { StreamState } from "./stream.js";
import { backoff, heartbeatInterval, NEVER, patience, PAUSE_SIGN } from "./timing.js";

/** What a line sees of its machine. */
export interface Owner {
  readonly state: State;
  readonly limit: number;
  readonly hold: Hold;
  emit(action: Action): void;
}

/** A lease's line to the brokers: one stream after another, with their heartbeats, silences and retries. */
export class Line {
  readonly rounds = new Rounds();

  #stream = new StreamState(0, 0);
  #id: LeaseId;
  #startedAt = 0;
  #retryAt = NEVER;
  #releasedAt: number | undefined;
  #shared = false;

  constructor(
    private readonly config: Config,
    private readonly owner: Owner,
  ) {
    this.#id = new LeaseId(config.newLeaseId());
  }

  /** The latest, which may have been closed. */
  get stream(): StreamState {
    return this.#stream;
  }

  get id(): LeaseId {
    return this.#id;
  }

  get waitEnd(): number {
    return this.#startedAt + this.config.wait;
  }

  get wakeAt(): number {
    return Math.min(this.#retryAt, this.#stream.silentAt, this.#heartbeatAt());
  }

  /** Whether another stream can find what the request has left on a broker. */
  get canBeFound(): boolean {
    return this.owner.hold.grant !== undefined || this.config.request.policy !== Policy.UNFAIR;
  }

  start(now: number): void {
    this.#startedAt = now;
    this.open(now);
  }

  /** Does what has become due, and returns an outcome if the lease can go no further. */
  wake(now: number): Outcome | undefined {
    let outcome: Outcome | undefined;
    if (now >= this.#retryAt) this.open(now);
    else if (now >= this.#stream.silentAt) outcome = this.#onSilence(now);
    if (now >= this.#heartbeatAt()) this.heartbeat(now);
    return outcome;
  }

  /** Notes an answer. One that is not to the release only starts the wait for that again. */
  heard(now: number): void {
    this.#stream.answered = true;
    this.#stream.endSilence();
    if (this.owner.state === State.Releasing) this.#expectAnswer(now);
  }

  /** Notes `queued` or `granted`. */
  served(now: number, bookmark: Uint8Array): void {
    this.heard(now);
    this.#id.keep(bookmark);
    this.#stream.served = this.rounds.reached = true;
  }

  /** Moves on from a stream that is of no more use, and returns an outcome if there is nowhere to go. */
  fail(now: number, reason: Reason): Outcome | undefined {
    const { state, hold } = this.owner;
    const { rounds, config } = this;
    if (state === State.Lost ? !hold.durable : state >= State.Leaving && !this.canBeFound) return "unavailable";
    this.close();
    if (state === State.Lost) return undefined; // Its release will need no resume.
    const turnedAway = reason === Reason.NO_ZOOKEEPER || reason === Reason.LIMIT_EXCEEDED;
    if (this.#stream.served || (this.#stream.answered && !turnedAway)) rounds.restart();
    rounds.fail(now);
    if (rounds.failures < config.brokers.count) {
      this.open(now);
      return undefined;
    }

    const giveUpAt = this.#giveUpAt();
    if (state < State.Holding && rounds.notBefore > Math.max(now, giveUpAt)) return "refused";
    if (now >= giveUpAt) return "unavailable";
    const pause = rounds.next(now, config.random(), hold.ttl, hold.handedOver ? giveUpAt - now : NEVER);
    this.#retryAt = Math.min(now + pause, giveUpAt);
    return undefined;
  }

  /** The next stream makes the request anew. */
  forget(): void {
    this.#id = new LeaseId(this.config.newLeaseId());
  }

  /** Makes the request anew, after a moment. */
  startOver(now: number): void {
    this.close();
    this.forget();
    this.rounds.restart();
    this.#retryAt = now + backoff(0, this.config.random());
  }

  open(now: number): void {
    const { hold, state } = this.owner;
    const { request, ttl } = this.config;
    const stream = this.#stream.number + 1;
    this.#retryAt = NEVER;
    this.#stream = new StreamState(stream, now);
    if (hold.handedOver || state === State.Releasing) this.#expectAnswer(now);
    const scope = this.#scope(now);
    const opening = { ttl, hold, scope, waitEnd: this.waitEnd, shared: this.#shared, releasedAt: this.#releasedAt };
    this.owner.emit({
      kind: "open",
      stream,
      tried: this.rounds.failures,
      message: this.#id.open(now, request, opening),
    });
  }

  heartbeat(now: number): void {
    this.send(heartbeat(this.#stream.beat(now), this.owner.hold));
    if (this.#stream.silentAt === NEVER) this.#expectAnswer(now);
  }

  release(now: number): void {
    this.#releasedAt = now;
    this.send(RELEASE);
    this.#expectAnswer(now);
  }

  /** Sends the release, or repeats it, as the first message of a new stream. */
  releaseAfresh(now: number): void {
    this.#releasedAt ??= now;
    this.close();
    this.open(now);
  }

  downgrade(): void {
    this.#shared = true;
    this.send(DOWNGRADE);
  }

  send(message: AcquireRequest): void {
    this.owner.emit({ kind: "send", message });
  }

  /** Closes the stream, and looks for no other broker. */
  rest(): void {
    this.close();
    this.#retryAt = NEVER;
  }

  close(silent = false): void {
    if (!this.#stream.open) return;
    this.#stream.open = false;
    this.#stream.endSilence();
    this.owner.emit({ kind: "close", silent });
  }

  /** Only a request that waits has one. */
  #scope(now: number): Scope | undefined {
    const { scope } = this.config.request;
    if (!scope || this.owner.hold.grant || this.owner.state >= State.Leaving) return undefined;
    return { ...scope, givesUpIn: scope.givesUpIn && timeLeft(now, this.#startedAt + toMs(scope.givesUpIn)) };
  }

  #onSilence(now: number): Outcome | undefined {
    const stream = this.#stream;
    if (now - stream.silentAt > PAUSE_SIGN && !stream.excused) {
      stream.excused = true;
      stream.silentAt = now + this.#patience(now);
      return undefined;
    }
    this.close(true);
    return this.fail(now, Reason.UNSPECIFIED);
  }

  /** The time after which no new round starts. */
  #giveUpAt(): number {
    const { state, hold, limit } = this.owner;
    if (hold.handedOver) return state === State.Releasing ? limit : hold.deadline;
    const neverReached = this.waitEnd === NEVER && !this.rounds.reached && !this.config.brokers.reached;
    return state >= State.Leaving || neverReached ? -Infinity : this.waitEnd;
  }

  #heartbeatAt(): number {
    const { state, hold } = this.owner;
    const { pace } = hold;
    if (!this.#stream.open || state === State.Releasing || state === State.Lost || pace === undefined) return NEVER;
    return this.#stream.lastSentAt + heartbeatInterval(pace, this.#stream.answered);
  }

  #expectAnswer(now: number): void {
    this.#stream.silentAt = Math.min(this.#stream.silentAt, now + this.#patience(now));
  }

  #patience(now: number): number {
    const { hold } = this.owner;
    const left = hold.handedOver && !hold.atMaximum ? this.#giveUpAt() - now : NEVER;
    return patience(hold.ttl, left, !this.rounds.reached && !this.#stream.answered);
  }
}
