import { Driver } from "./driver.js";
import { LostError } from "./errors.js";
import type * as pb from "./generated/lockbroker/v1/lock.js";
import { checkOptions, checkText, checkToken, type LockRequest, lockRequest, wrong } from "./input.js";
import { GrantedLease } from "./lease.js";
import { readSettings, type Settings } from "./settings.js";
import { toContender, toLockState } from "./state.js";
import { Brokers } from "./transport/brokers.js";
import { ask, follow, streaming, unary } from "./transport/calls.js";
import { healthCheck } from "./transport/health.js";
import type {
  CallOptions,
  CampaignOptions,
  ClientOptions,
  Contender,
  Lease,
  LockOptions,
  LockState,
  RevokeOptions,
} from "./types.js";

type Names = string | readonly string[];
type Work<T> = (lease: Lease) => T | PromiseLike<T>;

/** Takes locks and asks about them. One is enough for a process, and it keeps none alive while idle. */
export class Client implements AsyncDisposable {
  readonly #settings: Settings;
  readonly #brokers: Brokers;
  readonly #live = new Set<Driver>();
  #closed: Promise<void> | undefined;

  /** Checks the options, and throws InvalidError if one is wrong. It connects on first use. */
  constructor(options: ClientOptions = {}) {
    const { addresses, security, lookup } = (this.#settings = readSettings(options));
    const leasesEnded = (): Promise<unknown> => Promise.all(Array.from(this.#live, (driver) => driver.done));
    this.#brokers = new Brokers(addresses, { security, leasesEnded }, lookup);
  }

  /**
   * Waits for a lock. Given up to 64 names, it takes all or none, and their order cannot cause a
   * deadlock. Locks are not re-entrant.
   */
  async acquire(name: Names, options: LockOptions = {}): Promise<Lease> {
    return this.#acquire(lockRequest(name, options, this.#settings), options.signal);
  }

  /** Takes a lock if that needs no wait, and otherwise rejects with BusyError. */
  async tryAcquire(name: Names, options: Omit<LockOptions, "waitMs"> = {}): Promise<Lease> {
    return this.#acquire({ ...lockRequest(name, options, this.#settings), wait: 0 }, options.signal);
  }

  /**
   * Acquires a lock, awaits `work`, and releases the lock. If the lock did not last, it rejects with
   * LostError, whose `cause` is any other error that `work` threw.
   */
  withLock<T>(name: Names, work: Work<T>): Promise<T>;
  withLock<T>(name: Names, options: LockOptions, work: Work<T>): Promise<T>;
  async withLock<T>(name: Names, second: LockOptions | Work<T>, third?: Work<T>): Promise<T> {
    const [options, work] = typeof second === "function" && !third ? [{}, second] : [second as LockOptions, third];
    if (typeof work !== "function") throw wrong("the last argument", "a function", work);
    const lease = await this.acquire(name, options);
    let result: T;
    try {
      result = await work(lease);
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

  /** Waits to lead an election. Followers see `value` for as long as the lease is held. */
  async campaign(name: string, value: string, options: CampaignOptions = {}): Promise<Lease> {
    const request = lockRequest(name, options, this.#settings);
    request.message.campaign = { value: checkText("value", value) };
    return this.#acquire(request, options.signal);
  }

  /** Yields an election's leader now and whenever it changes: undefined while there is none. See `watch`. */
  async *followLeader(name: string, options: CallOptions = {}): AsyncGenerator<Contender | undefined, void> {
    const request = { name: checkText("name", name) };
    const start = streaming((stub, metadata) => stub.followLeader(request, metadata));
    for await (const { leader } of follow(this.#brokers, start, signalOf(options))) {
      yield leader && toContender(leader);
    }
  }

  /**
   * Yields a name's state now and whenever it changes, skipping states that pass before they are
   * read. It throws UnavailableError if no broker answers at first. After that it reconnects by itself.
   */
  async *watch(name: string, options: CallOptions = {}): AsyncGenerator<LockState, void> {
    const request = { name: checkText("name", name) };
    const start = streaming((stub, metadata) => stub.watch(request, metadata));
    for await (const { lock } of follow(this.#brokers, start, signalOf(options))) yield toLockState(lock);
  }

  /** Shows who holds and who awaits a name. It may lag by a moment: decide nothing by it. */
  async inspect(name: string, options: CallOptions = {}): Promise<LockState> {
    const request = { name: checkText("name", name) };
    const start = unary<pb.InspectResponse>((stub, metadata, done) => stub.inspect(request, metadata, done));
    return toLockState((await ask(this.#brokers, start, signalOf(options))).lock);
  }

  /** Yields the held or awaited names that start with `prefix`, fetching pages as it goes. */
  async *list(prefix = "", options: CallOptions = {}): AsyncGenerator<LockState, void> {
    const request = { prefix: checkText("prefix", prefix), pageSize: 0, pageToken: "" };
    const start = unary<pb.ListResponse>((stub, metadata, done) => stub.list(request, metadata, done));
    do {
      const page = await ask(this.#brokers, start, signalOf(options));
      for (const lock of page.locks) yield toLockState(lock);
      request.pageToken = page.nextPageToken;
    } while (request.pageToken !== "");
  }

  /** Says whether a token belonged to a holder of the name at some moment during the call. */
  async check(name: string, token: bigint, options: CallOptions = {}): Promise<boolean> {
    const request = { name: checkText("name", name), fencingToken: checkToken(token) };
    const start = unary<pb.CheckResponse>((stub, metadata, done) => stub.check(request, metadata, done));
    return (await ask(this.#brokers, start, signalOf(options))).current;
  }

  /**
   * Takes a lock from its holders, and returns their tokens. The lock moves on when they acknowledge
   * or their leases run out. Without `token`, a request that may have arrived is not repeated, as that
   * could hit the next holder.
   */
  async revoke(name: string, options: RevokeOptions = {}): Promise<bigint[]> {
    checkOptions(options, ["signal", "token"]);
    const { signal, token = 0n } = options;
    const request = { name: checkText("name", name), fencingToken: checkToken(token) };
    const start = unary<pb.RevokeResponse>((stub, metadata, done) => stub.revoke(request, metadata, done));
    return (await ask(this.#brokers, start, signal, token !== 0n)).fencingTokens;
  }

  /** Resolves if one of the client's brokers can grant locks, and otherwise rejects with UnavailableError. */
  async health(options: CallOptions = {}): Promise<void> {
    await ask(this.#brokers, healthCheck, signalOf(options));
  }

  /**
   * Ends every call with ClosedError, releases what is held, and disconnects. A lease that was still
   * held first becomes lost. It rejects with UnavailableError if a release was not confirmed; that
   * lock frees by itself.
   */
  close(): Promise<void> {
    return (this.#closed ??= this.#close());
  }

  /** Like `close`, but a release that was not confirmed is no error. */
  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.allSettled([this.close()]);
  }

  async #acquire(request: LockRequest, signal: AbortSignal | undefined): Promise<Lease> {
    await this.#brokers.ready(signal);
    const driver = new Driver(request, this.#brokers, this.#live);
    return new GrantedLease(driver, await driver.acquire(signal));
  }

  async #close(): Promise<void> {
    const brokers = this.#brokers;
    brokers.stopCalls();
    const errors = await Promise.all([...this.#live].map((driver) => driver.abandon(brokers.closing.reason)));
    brokers.disconnect();
    const unconfirmed = errors.find(Boolean);
    if (unconfirmed) throw unconfirmed;
  }
}

function signalOf(options: CallOptions): AbortSignal | undefined {
  checkOptions(options);
  return options.signal;
}
