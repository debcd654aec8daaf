// What passes between the caller's thread and the background thread. Tuples copy faster than objects.

import type { MessagePort } from "node:worker_threads";

import type { Fault } from "../errors.js";
import type { Scope } from "../generated/lockbroker/v1/lock.js";
import type { TraceContext } from "../trace.js";
import type { Address } from "../transport/address.js";
import type { SecuritySettings } from "../transport/security.js";
import type { Mode, Policy } from "../types.js";

export interface ThreadData {
  port: MessagePort;
  clock: SharedArrayBuffer;
  deadlines: SharedArrayBuffer;
  /** One Int32, which is set when the brokers have heard of an exit. */
  exitTold: SharedArrayBuffer;
}

/** A session is the background thread's side of one client. */
export interface SessionSettings {
  addresses: Address[];
  security: SecuritySettings;
  /** The caller has a `lookup` of its own. */
  ownLookup: boolean;
  /** An earlier session of this client has reached a broker. */
  reached: boolean;
}

/** A request for a lock, checked and with its defaults filled in. */
export type LockRequest = [
  name: string | readonly string[],
  owner: string,
  ttl: number,
  wait: number,
  wantsPosition: boolean,
  kind: LockKind | undefined,
];

/** Left out for a fair, exclusive lock with no minimum or maximum hold. */
export interface LockKind {
  mode?: Mode | undefined;
  policy?: Policy | undefined;
  permits?: number | undefined;
  campaign?: string | undefined;
  minHold?: number | undefined;
  maxHold?: number | undefined;
}

type Taking = [job: number, session: number, trace: TraceContext | undefined, scope: Scope | undefined, ...LockRequest];

/** A job is one lease or query. Its number is free again once it has been reported done. */
export type Command =
  | [kind: "open", session: number, settings: SessionSettings]
  | [kind: "drop", session: number]
  | [kind: "resolved", lookup: number, ipsOrFailure: string[] | string]
  | [kind: "acquire", ...Taking]
  | [kind: "take", ...Taking]
  | [kind: "query", job: number, session: number, trace: TraceContext | undefined, name: string, args: unknown[]]
  | [kind: Order, job: number]
  | [kind: "exit"];

/** What a job under way can be told. */
export type Order = "release" | "downgrade" | "abandon" | "lapse" | "next" | "cancel";

export type JobReport =
  | [kind: "queued", job: number, position: number]
  | [kind: "granted", job: number, canDowngrade: boolean, ...tokens: bigint[]]
  | [kind: "downgraded", job: number]
  | [kind: "abandoned", job: number]
  /** The caller is to wait no longer, though the job goes on giving its lock up. */
  | [kind: "overdue", job: number, fault?: Fault]
  | [kind: "lost", job: number, fault: Fault]
  | [kind: "answer", job: number, value: unknown]
  | [kind: "done", job: number, fault?: Fault];

export type SessionReport =
  | [kind: "reached", session: number]
  | [kind: "log", session: number, message: string]
  | [kind: "lookup", session: number, lookup: number, host: string];

export type Report = JobReport | SessionReport | [kind: "idle"];

/** Posts together what is sent in one run of code. It uses no timer, as the caller's may be fake. */
export class Outbox<T> {
  #unsent: T[] = [];

  constructor(private readonly port: MessagePort) {}

  send(message: T): void {
    if (this.#unsent.push(message) === 1) void Promise.resolve().then(this.flush);
  }

  readonly flush = (): void => {
    if (this.#unsent.length > 0) this.port.postMessage(this.#unsent);
    this.#unsent = [];
  };
}
