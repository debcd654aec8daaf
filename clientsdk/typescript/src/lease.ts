import { unlessAborted } from "./abort.js";
import type { Driver } from "./driver.js";
import { LostError, ReleasedError } from "./errors.js";
import type { Granted } from "./generated/lockbroker/v1/lock.js";
import { checkOptions } from "./input.js";
import type { CallOptions, Lease } from "./types.js";

/** The caller's view of a driver that has been granted its lock. */
export class GrantedLease implements Lease {
  readonly name: string;
  readonly names: readonly string[];
  readonly token: bigint;
  readonly tokens: readonly bigint[];

  readonly #driver: Driver;
  #signal: AbortSignal | undefined;

  constructor(driver: Driver, { fencingToken, fencingTokens }: Granted) {
    this.#driver = driver;
    this.names = driver.request.names;
    this.name = this.names[0] ?? "";
    this.token = fencingToken;
    this.tokens = Object.freeze(fencingTokens.length > 0 ? fencingTokens : [fencingToken]);
  }

  get held(): boolean {
    return !this.#driver.ended();
  }

  get remainingMs(): number {
    return this.held ? Math.max(this.#driver.deadline - performance.now(), 0) : 0;
  }

  get signal(): AbortSignal {
    return (this.#signal ??= signalOf(this.#driver));
  }

  async downgrade(options: CallOptions = {}): Promise<void> {
    checkOptions(options);
    options.signal?.throwIfAborted();
    await unlessAborted(this.#driver.downgrade(), options.signal);
  }

  release(): Promise<void> {
    return this.#driver.release(new ReleasedError(`lock ${JSON.stringify(this.name)} was released`));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    try {
      await this.release();
    } catch (error) {
      if (error instanceof LostError) throw error;
    }
  }
}

/** A signal that asks the driver whenever it is read, as no timer fires while the event loop is blocked. */
function signalOf(driver: Driver): AbortSignal {
  const ended = driver.ended();
  if (ended) return AbortSignal.abort(ended.why);

  const controller = new AbortController();
  const { signal } = controller;
  driver.onEnded = (why) => controller.abort(why);
  for (const key of ["aborted", "reason", "throwIfAborted"]) {
    Object.defineProperty(signal, key, {
      get(): unknown {
        driver.ended();
        return Reflect.get(AbortSignal.prototype, key, signal);
      },
    });
  }
  return signal;
}
