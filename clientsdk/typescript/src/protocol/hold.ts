import type { Granted } from "../generated/lockbroker/v1/lock.js";
import type { Config } from "./config.js";
import { toMs } from "./duration.js";
import { EXIT_TTL, MAXIMUM_SLACK, NEVER } from "./timing.js";

/** A request's grant, and the promises that keep it. */
export class Hold {
  /** The caller was told of the grant. From then on the request is a holder, in whatever state. */
  handedOver = false;

  #ttl: number;
  #grant: Granted | undefined;
  #grantedAt = 0;
  #deadline = 0;
  /** The deadline never passes this. */
  #keepUntil = NEVER;
  #longUntil = 0;
  /** Of the latest promise. */
  #validFor: number;

  constructor(private readonly config: Config) {
    this.#ttl = this.#validFor = config.ttl;
  }

  /** The request's, until it is shortened. */
  get ttl(): number {
    return this.#ttl;
  }

  get shortened(): boolean {
    return this.#ttl < this.config.ttl;
  }

  get grant(): Granted | undefined {
    return this.#grant;
  }

  get grantedAt(): number {
    return this.#grantedAt;
  }

  get deadline(): number {
    return this.#deadline;
  }

  /** The deadline before it was shortened. */
  get longUntil(): number {
    return this.#longUntil;
  }

  /** The lease needs no ZooKeeper session. Its heartbeats are writes, and its promises may be hours long. */
  get durable(): boolean {
    return this.#grant?.durable ?? false;
  }

  /** The grant is from a broker too old to know the request's minimum or maximum hold. */
  get limitsIgnored(): boolean {
    const { minHold, maxHold } = this.config.request;
    return this.#grant !== undefined && !this.durable && toMs(minHold) + toMs(maxHold) > 0;
  }

  /** The deadline is about where the maximum hold ends, so no renewal can add much. */
  get atMaximum(): boolean {
    const maxHold = toMs(this.config.request.maxHold);
    const slack = Math.min(this.#ttl / 4, MAXIMUM_SLACK);
    return maxHold > 0 && this.handedOver && this.#deadline >= this.#grantedAt + maxHold - slack;
  }

  /** The span by which heartbeats are paced, or undefined if none could move the deadline. */
  get pace(): number | undefined {
    if (this.#deadline >= this.#keepUntil) return undefined;
    // More heartbeats would make no durable promise longer.
    return this.durable ? this.#ttl : Math.min(this.#ttl, this.#validFor);
  }

  /** Takes a grant. Another token is another hold, which has no promise yet. */
  accept(now: number, grant: Granted): void {
    if (grant.fencingToken === this.#grant?.fencingToken) return;
    this.#grant = grant;
    this.#grantedAt = now;
    this.#deadline = 0;
  }

  /** Takes a promise, and says whether it moved the deadline. */
  extend(sentAt: number, validFor: number): boolean {
    this.#validFor = Math.min(validFor, this.#ttl);
    const until = Math.min(sentAt + this.#validFor, this.#keepUntil);
    if (until <= this.#deadline) return false;
    this.#deadline = until;
    return true;
  }

  /** Whether enough of the promise is left to start work on. */
  isFresh(now: number): boolean {
    return this.#deadline > now && this.#deadline - now >= this.#validFor / 2;
  }

  /** Goes over to short promises, and says whether that changed anything. */
  shorten(now: number): boolean {
    if (this.#ttl <= EXIT_TTL) return false;
    this.#ttl = EXIT_TTL;
    this.#longUntil = this.#deadline;
    this.#deadline = Math.min(this.#deadline, now + EXIT_TTL);
    return true;
  }

  /** Makes the present deadline the latest that there will be. */
  cap(): void {
    if (this.#keepUntil === NEVER) this.#keepUntil = this.#deadline;
  }
}
