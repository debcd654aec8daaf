import { unlessAborted } from "./abort.js";
import type { Acquisition } from "./bridge/acquisition.js";
import { LostError } from "./errors.js";
import { checkOptions } from "./input.js";
import { tokensOf, toJSON } from "./results.js";
import type { CallOptions, Lease } from "./types.js";

/** The caller's view of an acquisition that has been granted its lock. */
export class GrantedLease implements Lease {
  readonly name: string;
  readonly names: readonly string[];
  readonly token: bigint;
  readonly tokens: readonly bigint[];

  readonly #acquisition: Acquisition;
  #signal: AbortSignal | undefined;

  constructor(acquisition: Acquisition, tokens: bigint[]) {
    this.#acquisition = acquisition;
    this.name = acquisition.name;
    this.names = Object.freeze(acquisition.names);
    this.token = tokens[0] ?? 0n;
    this.tokens = Object.freeze(tokensOf(tokens));
  }

  get held(): boolean {
    return !this.#acquisition.ending();
  }

  get remainingMs(): number {
    return this.#acquisition.remainingMs;
  }

  get signal(): AbortSignal {
    return (this.#signal ??= signalOf(this.#acquisition));
  }

  async downgrade(options: CallOptions = {}): Promise<void> {
    checkOptions(options);
    options.signal?.throwIfAborted();
    await unlessAborted(this.#acquisition.downgrade(), options.signal);
  }

  release(): Promise<void> {
    return this.#acquisition.release();
  }

  toJSON(): object {
    return toJSON.call(this);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    try {
      await this.release();
    } catch (error) {
      if (error instanceof LostError) throw error;
    }
  }
}

/** Awaits work and then releases its lease. A loss goes before any error of the work's. */
export async function guard<T>(lease: Lease, work: () => T | PromiseLike<T>): Promise<T> {
  let result: T;
  try {
    result = await work();
  } catch (cause) {
    await lease.release().catch((error: unknown) => {
      if (error instanceof LostError && error !== cause) {
        throw new LostError(error.message, { reason: error.reason, cause });
      }
    });
    throw cause;
  }
  await lease[Symbol.asyncDispose]();
  return result;
}

/** A signal that checks the lease whenever it is read, as no report arrives while the event loop is blocked. */
function signalOf(acquisition: Acquisition): AbortSignal {
  const ended = acquisition.ending();
  if (ended) return AbortSignal.abort(ended.why);

  const controller = new AbortController();
  const { signal } = controller;
  acquisition.onEnded = (why) => controller.abort(why);
  for (const key of ["aborted", "reason", "throwIfAborted"]) {
    Object.defineProperty(signal, key, {
      get(): unknown {
        acquisition.ending();
        return Reflect.get(AbortSignal.prototype, key, signal);
      },
    });
  }
  return signal;
}
