import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

import type { Command, Order } from "../bridge/messages.js";
import { now } from "../clock.js";
import type { Fault } from "../errors.js";
import { type AcquireResponse, Reason } from "../generated/lockbroker/v1/lock.js";
import { Latch } from "../latch.js";
import { lossFault } from "../loss.js";
import type { Action, Outcome } from "../protocol/action.js";
import { Machine } from "../protocol/machine.js";
import { reasonName } from "../protocol/reasons.js";
import { State } from "../protocol/state.js";
import { MAX_TIMER, NEVER } from "../protocol/timing.js";
import type { TraceContext } from "../trace.js";
import { AcquireStream, type StreamListener } from "../transport/acquire-stream.js";
import type { Endpoint } from "../transport/endpoint.js";
import { Failure, Failures } from "../transport/failure.js";
import { keyOf } from "../transport/rank.js";
import { CLOSE_GRACE_MS, type Host, type Job } from "./job.js";
import { tokensIn, toRequest } from "./request.js";
import type { Session } from "./session.js";

const LIMITS_IGNORED: Fault = {
  kind: "invalid",
  message: "the broker is too old for a minimum or maximum hold; upgrade it",
  reason: reasonName(Reason.INVALID_REQUEST),
};

// 122 random bits, from a pool that spares a system call for each.
const newLeaseId = (): Uint8Array => Buffer.from(randomUUID(), "latin1");

/** Connects one lease's state machine to gRPC, the clock and the caller's thread. */
export class Driver implements Job, StreamListener {
  readonly trace: TraceContext | undefined;

  readonly #job: number;
  readonly #name: string;
  readonly #key: number;
  readonly #wantsPosition: boolean;
  readonly #machine: Machine;
  readonly #done = new Latch();
  #phase: "resolving" | "running" | "done" = "resolving";

  #stream: AcquireStream | undefined;
  /** The brokers of this round's streams. */
  #tried: Endpoint[] = [];
  #failures: Failures | undefined;
  /** Opens when the broker has answered an exit. */
  #exitTold: Latch | undefined;
  #timer: NodeJS.Timeout | undefined;
  #timerAt = NEVER;

  constructor(
    [, job, , trace, scope, name, owner, ttl, wait, wantsPosition, kind]: Extract<Command, { 0: "acquire" }>,
    private readonly session: Session,
    private readonly host: Host,
  ) {
    this.trace = trace;
    this.#job = job;
    this.#name = typeof name === "string" ? name : (name[0] ?? "");
    this.#wantsPosition = wantsPosition;
    const request = toRequest(name, owner, scope, kind);
    this.#key = keyOf(name);
    this.#machine = new Machine({ request, ttl, wait, brokers: session.brokers, newLeaseId, random: Math.random });
  }

  start(): void {
    this.session.leases.add(this.#done.opened);
    const resolving = this.session.brokers.resolveIfNeeded();
    if (resolving) void resolving.then(() => this.#run());
    else this.#run();
  }

  obey(order: Order): void {
    const machine = this.#machine;
    if (this.#phase === "resolving") this.#finish(undefined);
    else if (order === "release") this.#apply(machine.release(now()));
    else if (order === "downgrade") this.#apply(machine.downgrade(now()));
    else if (order === "abandon") void this.#abandon();
    // The caller saw its deadline pass, perhaps just before a renewal moved it.
    else if (order === "lapse") this.#apply(machine.wake(Math.max(now(), machine.hold.deadline)));
  }

  readonly wake = (): void => {
    this.#timerAt = NEVER;
    if (this.#phase === "running") this.#apply(this.#machine.wake(now()));
  };

  async exit(): Promise<void> {
    if (this.#phase === "resolving") this.#finish(undefined);
    else await this.#leave(this.#machine.exit(now()));
  }

  onMessage(stream: AcquireStream, message: AcquireResponse): void {
    const { event } = message;
    if (event?.$case === "granted" || event?.$case === "queued") this.session.brokers.worked(stream.endpoint);
    if (event?.$case === "renewed" && event.value.heartbeat >= stream.shortenedBy) this.#exitTold?.open();
    this.#apply(this.#machine.receive(now(), stream.number, message));
  }

  onEnd(stream: AcquireStream, { reason, retryAfter }: Failure): void {
    this.#apply(this.#machine.ended(now(), stream.number, reason, retryAfter));
  }

  #run(): void {
    if (this.#phase === "done") return;
    this.#phase = "running";
    this.#apply(this.#machine.start(now()));
  }

  /** Carries out an exit, and resolves when no broker has more to hear. */
  #leave(actions: Action[]): Promise<void> {
    const told = (this.#exitTold ??= new Latch());
    this.#apply(actions);
    const { state, hold } = this.#machine;
    if (state === State.Lost || (state === State.Holding && !hold.shortened)) told.open();
    return told.opened;
  }

  async #abandon(): Promise<void> {
    await Promise.race([this.#leave(this.#machine.abandon(now())), sleep(CLOSE_GRACE_MS)]);
    if (this.#phase !== "done") this.host.report(["abandoned", this.#job]);
  }

  #apply(actions: Action[]): void {
    const { host } = this;
    const job = this.#job;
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
          if (this.#wantsPosition) host.report(["queued", job, action.position]);
          break;
        case "granted":
          this.#extend();
          this.#reportGrant();
          break;
        case "extended":
          this.#extend();
          break;
        case "downgraded":
          host.report(["downgraded", job]);
          break;
        case "lost":
          this.#reportLoss(action.reason);
          this.#exitTold?.open();
          break;
        case "overdue":
          host.report(["overdue", job, this.#unavailable(Reason.UNSPECIFIED)]);
          break;
        case "done":
          this.#finish(this.#faultOf(action.outcome, action.reason, lastFailure));
          return;
      }
    }
    this.#setTimer();
  }

  #open({ stream, tried, message }: Action & { kind: "open" }): void {
    this.#tried = tried > 0 ? this.#tried.slice(-tried) : [];
    const endpoint = this.session.brokers.best(this.#key, this.#tried);
    this.#tried.push(endpoint);
    this.#stream = new AcquireStream(stream, endpoint, message, this);
  }

  /** Notes the stream's failure, unless the lease has ended with a broker's answer. */
  #close(silent: boolean, last: Action | undefined): Failure {
    const stream = this.#stream;
    const failure = stream?.failure ?? Failure.SILENT;
    this.#stream = undefined;
    stream?.close(silent);
    if (!stream) return failure;
    if (silent || stream.failure) this.session.brokers.ended(stream.endpoint, failure);
    const answered = last?.kind === "done" && last.outcome !== "unavailable" && last.reason !== Reason.LIMIT_EXCEEDED;
    if (answered) return failure;
    const failures = (this.#failures ??= new Failures());
    failures.add(stream.endpoint.label, failure);
    // With nothing to follow, no broker is left to try in this round.
    if (last?.kind === "close" && this.#machine.state !== State.Lost)
      this.session.log.retrying(this.#name, () => failures.toString());
    return failure;
  }

  #extend(): void {
    this.#failures = undefined;
    const { deadline, atMaximum } = this.#machine.hold;
    this.host.deadlines.set(this.#job, deadline, atMaximum);
  }

  #reportGrant(): void {
    const { grant } = this.#machine.hold;
    if (grant) this.host.report(["granted", this.#job, grant.canDowngrade, ...tokensIn(grant)]);
  }

  #reportLoss(reason: Reason): void {
    const fault = this.#lossFault(reason);
    this.host.deadlines.lose(this.#job, reason);
    this.host.report(["lost", this.#job, fault]);
    if (!this.#exitTold) this.session.log.warn("lost", () => fault.message);
  }

  #faultOf(outcome: Outcome, reason: Reason, lastFailure: Failure): Fault | undefined {
    const overload = reason === Reason.LIMIT_EXCEEDED ? this.#failures?.overload : undefined;
    if (outcome === "refused")
      return this.#machine.hold.limitsIgnored ? LIMITS_IGNORED : (overload ?? lastFailure).toFault();
    if (outcome === "lost") return this.#lossFault(reason);
    if (outcome === "unavailable") return this.#unavailable(reason);
    return undefined;
  }

  #unavailable(reason: Reason): Fault {
    const fault = (this.#failures ?? new Failures()).toFault(reason);
    if (this.#machine.hold.handedOver) {
      const what = `the release of ${JSON.stringify(this.#name)} was not confirmed, so the lock frees by itself`;
      this.session.log.warn("unconfirmed", () => `${what}: ${fault.message}`);
    }
    return fault;
  }

  #lossFault(reason: Reason): Fault {
    return lossFault(this.#name, reason, this.#machine.hold.atMaximum, this.#failures?.toString());
  }

  #finish(fault: Fault | undefined): void {
    this.#phase = "done";
    clearTimeout(this.#timer);
    this.session.leases.delete(this.#done.opened);
    this.#done.open();
    this.#exitTold?.open();
    this.host.report(["done", this.#job, fault]);
  }

  /** Only ever brings the timer forward: one that fires early just sets itself again. */
  #setTimer(): void {
    const at = this.#machine.wakeAt;
    if (at >= this.#timerAt) return;
    clearTimeout(this.#timer);
    this.#timerAt = at;
    this.#timer = setTimeout(this.wake, Math.min(Math.max(Math.ceil(at - now()), 1), MAX_TIMER));
  }
}
