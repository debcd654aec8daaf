import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

import type { LockRequest } from "../bridge/messages.js";
import { now } from "../clock.js";
import * as pb from "../generated/lockbroker/v1/lock.js";
import { timeLeft, toDuration, toMs } from "../protocol/duration.js";
import { reasonName } from "../protocol/reasons.js";
import { jittered, MAX_TIMER, NEVER } from "../protocol/timing.js";
import { Failure, Refusal } from "../transport/failure.js";
import { type HandleState, MIN_PATIENCE_MS, PATIENCE_MS, releaseLease, renewLease } from "./handles.js";
import { tokensIn, toRequest } from "./request.js";
import { askOnce, type Context, method, pause } from "./search.js";

const UNDO_PAUSE_MS = 1000;

/** One AcquireLease, with all of its repeats. */
export class HandleRequest {
  readonly #names: readonly string[];
  readonly #ttl: number;
  #request: pb.AcquireRequest;
  #waitEnd: number;
  #leaseId = randomUUID();
  /** What brokers may have under the lease id. */
  #taken: "unsent" | "nothing" | "in doubt" | HandleState = "unsent";

  constructor(scope: pb.Scope | undefined, [name, owner, ttl, wait, , kind]: LockRequest) {
    this.#names = typeof name === "string" ? [name] : name;
    this.#ttl = ttl;
    this.#request = toRequest(name, owner, scope, kind);
    this.#waitEnd = now() + wait;
  }

  /** Waits for the lock, and tries again when a waiter with a stream would. */
  async acquire(context: Context): Promise<HandleState> {
    for (let failedRounds = 0; ; failedRounds++) {
      try {
        return await this.#confirm(context, await this.#round(context, PATIENCE_MS));
      } catch (error) {
        const refusal = this.#startOverIfDropped(error);
        const left = this.#waitEnd - now();
        const neverReached = left === NEVER && !context.brokers.reached;
        if (!mayPass(refusal) || neverReached || left <= refusal.retryAfter) throw refusal;
        await pause(context, this.#names, refusal, failedRounds, left);
      }
    }
  }

  /** Frees a lock that may have been granted. It tries for as long as that could otherwise stay taken. */
  async undo(context: Context): Promise<void> {
    // If it is only now that the lock is granted, no minimum must keep it.
    this.#request = { ...this.#request, minHold: undefined, scope: undefined };
    this.#waitEnd = now();
    for (let patience = MIN_PATIENCE_MS; now() < this.#waitEnd + this.#ttl; patience = PATIENCE_MS) {
      try {
        if (this.#taken === "in doubt") await this.#round(context, patience);
        if (typeof this.#taken === "object") await releaseLease(context, this.#taken);
        return;
      } catch (error) {
        if (!mayPass(error)) return;
        await sleep(Math.min(jittered(Math.max(error.retryAfter, UNDO_PAUSE_MS), Math.random()), MAX_TIMER));
      }
    }
  }

  /** A request that has lapsed or been deleted is made anew, as after an outage. */
  #startOverIfDropped(error: unknown): unknown {
    const fault = Refusal.faultOf(error);
    if (fault.kind !== "lost" || fault.reason === reasonName(pb.Reason.REVOKED)) return error;
    this.#leaseId = randomUUID();
    this.#taken = "unsent";
    return new Refusal({ ...fault, kind: "unavailable" });
  }

  async #round(context: Context, patience: number): Promise<HandleState> {
    let sentAt = 0;
    const request = (): pb.AcquireLeaseRequest => ({
      ...this.#request,
      ttl: toDuration(this.#ttl),
      wait: timeLeft((sentAt = now()), this.#waitEnd),
      leaseId: this.#leaseId,
      firstAttempt: this.#taken === "unsent",
    });
    const answer = await askOnce(context, this.#names, {
      ...method("AcquireLease", pb.AcquireLeaseRequest, request, pb.AcquireLeaseResponse),
      isRecent: true,
      patience: () => patience,
      wait: () => Math.max(this.#waitEnd - now(), 0),
      onEnd: (failure) => this.#onEnd(failure),
    });
    const deadline = sentAt + toMs(answer.waited) + toMs(answer.validFor);
    return (this.#taken = { text: answer.lease, names: this.#names, tokens: tokensIn(answer), deadline });
  }

  /** A refusal had no effect, but only "busy" shows that earlier calls have left nothing. */
  #onEnd(failure: Failure): void {
    const unknown = (failure.isOutage && failure !== Failure.TOO_OLD) || failure.reason === pb.Reason.INTERNAL;
    if (unknown) this.#taken = "in doubt";
    else if (failure.reason === pb.Reason.BUSY || this.#taken === "unsent") this.#taken = "nothing";
  }

  /** Renews a grant of which a long wait has left too little. */
  async #confirm(context: Context, handle: HandleState): Promise<HandleState> {
    const longest = Math.min(this.#ttl, toMs(this.#request.maxHold) || NEVER);
    return handle.deadline - now() >= longest / 2 ? handle : renewLease(context, handle);
  }
}

function mayPass(error: unknown): error is Refusal {
  return error instanceof Refusal && (error.fault.kind === "unavailable" || error.retryAfter > 0);
}
