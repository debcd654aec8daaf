// What a request's caller holds, so that the broker can find a deadlock.
//
// The broker may fail a wait only if those holds are certain to outlast it. A context does not show that, as a promise
// that nobody awaits inherits one too. Nor does an async stack trace, which passes through Promise.race without a sign.
// The one sure sign is that a callback returns the request's own promise.

import { AsyncLocalStorage } from "node:async_hooks";

import type { LockRequest } from "./bridge/messages.js";
import type { HeldLock, Scope } from "./generated/lockbroker/v1/lock.js";
import { MAX_BYTES, MAX_NAMES } from "./input.js";
import type { Settings } from "./settings.js";
import type { Handle, Lease, WaitOptions } from "./types.js";

/** A callback that has been given a lease. */
interface Block {
  lease: Lease;
  /** The call that took the lease. */
  caller: Caller;
  /** It has a maximum hold, so it ends whatever the callback does. */
  limited: boolean;
}

const storage = new AsyncLocalStorage<Block>();
/** The callback that is on the stack, and the calls that it has made, by their promises. */
let running: { block: Block; calls: Map<unknown, Caller> } | undefined;
let lastTask = 0;

/** One call for a lock, and the blocks that it was made in. */
export class Caller {
  /** Tells the owners of concurrent calls apart. Nested ones share it. */
  readonly task: number;
  /** It was made by a callback that has yet to return, and so to show whether it waits for the call. */
  readonly undecided = running !== undefined;

  readonly #settings: Settings;
  /** From the innermost. Those that had ended are left out, or a job that schedules its next run would keep them all. */
  readonly #enclosing: readonly Block[];
  /** The block that returned this call's promise. */
  #returnedBy: Block | undefined;

  private constructor(settings: Settings) {
    const block = running?.block ?? storage.getStore();
    this.#settings = settings;
    this.#enclosing = block ? [block, ...block.caller.#enclosing].filter(({ lease }) => lease.held) : [];
    this.task = this.#enclosing[0]?.caller.task ?? ++lastTask;
  }

  /** Makes a call, whose promise must go to the application as it is. */
  static call<T>(settings: Settings, call: (caller: Caller) => Promise<T>): Promise<T> {
    const caller = new Caller(settings);
    const promise = call(caller);
    running?.calls.set(promise, caller);
    return promise;
  }

  /** Runs a callback under the lease that this call has taken. The lease must be kept until the result has settled. */
  enclose<T>(lease: Lease, [, , , , , kind]: LockRequest, work: (lease: Lease) => T): T {
    const block = { lease, caller: this, limited: Boolean(kind?.maxHold) };
    const { calls } = (running = { block, calls: new Map<unknown, Caller>() });
    try {
      const result = this.#settings.followScopes ? storage.run(block, work, lease) : work(lease);
      const returned = calls.get(result);
      if (returned) returned.#returnedBy = block;
      return result;
    } finally {
      running = undefined;
    }
  }

  /** Undefined if nothing is held, or the request cannot wait. */
  scope([name, , , wait]: LockRequest, options: WaitOptions): Scope | undefined {
    const { signal, whileHolding = [], failOnDeadlock = this.#settings.failOnDeadlock } = options;
    if (wait === 0 || this.#enclosing.length + whileHolding.length === 0) return undefined;
    // A signal may be a time limit. It cannot be read, so the broker could not tell which wait of a cycle ends first.
    const mayGiveUp = signal && !this.#enclosing.some(({ lease, limited }) => !limited && lease.signal === signal);
    const certain =
      failOnDeadlock || mayGiveUp ? [] : this.#usable(this.#waitingBlocks().filter(({ limited }) => !limited));
    const leases =
      certain.length > 0 ? certain : [...this.#usable(this.#enclosing), ...whileHolding.filter(({ held }) => held)];
    const holds = thatFit(name, new Set(leases));
    return holds.length > 0
      ? { holds, blocked: failOnDeadlock || certain.length > 0, givesUpIn: undefined }
      : undefined;
  }

  /** Those that cannot end before this call does. */
  #waitingBlocks(): Block[] {
    const block = this.#returnedBy;
    return block ? [block, ...block.caller.#waitingBlocks()] : [];
  }

  /** The leases that are still held, through the same brokers. */
  #usable(blocks: readonly Block[]): Lease[] {
    const { brokerSet } = this.#settings;
    return blocks.flatMap(({ lease, caller }) =>
      caller.#settings.brokerSet === brokerSet && lease.held ? [lease] : [],
    );
  }
}

/** Keeps a request with a scope about as small as the largest without one. */
function thatFit(asked: LockRequest[0], leases: Set<Lease | Handle>): HeldLock[] {
  let room = MAX_NAMES * MAX_BYTES.name - Buffer.byteLength([asked].flat().join(""));
  return [...leases]
    .flatMap(({ names, tokens }) => tokens.map((fencingToken, i) => ({ name: names[i] ?? "", fencingToken })))
    .filter(({ name }, i) => i < MAX_NAMES && (room -= Buffer.byteLength(name)) >= 0);
}
