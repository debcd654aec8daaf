import { Acquisition } from "./bridge/acquisition.js";
import { Link } from "./bridge/link.js";
import type { LockRequest } from "./bridge/messages.js";
import { ask, follow } from "./bridge/query.js";
import { LostError } from "./errors.js";
import { checkOptions, checkText, checkToken, lockRequest, wrong } from "./input.js";
import { lead } from "./lead.js";
import { GrantedLease } from "./lease.js";
import { contenderOf, lockStateOf, tokensOf } from "./results.js";
import { readSettings, type Settings } from "./settings.js";
import type {
  CallOptions,
  CampaignOptions,
  ClientOptions,
  Contender,
  LeadOptions,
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
  readonly #link: Link;
  #closed: Promise<void> | undefined;

  /** Checks the options, and throws InvalidError if one is wrong. It connects on first use. */
  constructor(options: ClientOptions = {}) {
    this.#settings = readSettings(options);
    this.#link = new Link(this.#settings);
  }

  /**
   * Waits for a lock. Given up to 64 names, it takes all or none, and their order cannot cause a
   * deadlock. Locks are not re-entrant.
   */
  async acquire(name: Names, options: LockOptions = {}): Promise<Lease> {
    return this.#acquire(lockRequest(name, options, this.#settings), options);
  }

  /** Takes a lock if that needs no wait, and otherwise rejects with BusyError. */
  async tryAcquire(name: Names, options: Omit<LockOptions, "waitMs"> = {}): Promise<Lease> {
    return this.#acquire(lockRequest(name, options, this.#settings, { tryOnce: true }), options);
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
    return this.#acquire(lockRequest(name, options, this.#settings, { campaign: checkText("value", value) }), options);
  }

  /**
   * Campaigns, and leads when it wins, until the signal aborts. After a loss or an outage it campaigns
   * again. It rejects only if that cannot help: with InvalidError, DeniedError, MismatchError or ClosedError.
   */
  async lead(name: string, value: string, options: LeadOptions): Promise<void> {
    checkOptions(options, ["started", "stopped", "signal", "ttlMs", "owner", "onPosition"]);
    const { started, stopped, ...rest } = options;
    if (typeof started !== "function") throw wrong("started", "a function", started);
    if (stopped !== undefined && typeof stopped !== "function") throw wrong("stopped", "a function", stopped);
    await lead(this.#link, lockRequest(name, rest, this.#settings, { campaign: checkText("value", value) }), options);
  }

  /** Yields an election's leader now and whenever it changes: undefined while there is none. See `watch`. */
  async *followLeader(name: string, options: CallOptions = {}): AsyncGenerator<Contender | undefined, void> {
    for await (const leader of follow(this.#link, signalOf(options), "followLeader", checkText("name", name))) {
      yield leader && contenderOf(leader);
    }
  }

  /**
   * Yields a name's state now and whenever it changes, skipping states that pass before they are
   * read. It throws UnavailableError if no broker answers at first. After that it reconnects by itself.
   */
  async *watch(name: string, options: CallOptions = {}): AsyncGenerator<LockState, void> {
    for await (const lock of follow(this.#link, signalOf(options), "watch", checkText("name", name)))
      yield lockStateOf(lock);
  }

  /** Shows who holds and who awaits a name. It may lag by a moment: decide nothing by it. */
  async inspect(name: string, options: CallOptions = {}): Promise<LockState> {
    return lockStateOf(await ask(this.#link, signalOf(options), "inspect", checkText("name", name)));
  }

  /** Yields the held or awaited names that start with `prefix`, fetching pages as it goes. */
  async *list(prefix = "", options: CallOptions = {}): AsyncGenerator<LockState, void> {
    let pageToken = "";
    do {
      const page = await ask(this.#link, signalOf(options), "list", checkText("prefix", prefix), pageToken);
      for (const lock of page.locks) yield lockStateOf(lock);
      pageToken = page.next;
    } while (pageToken !== "");
  }

  /** Says whether a token belonged to a holder of the name at some moment during the call. */
  async check(name: string, token: bigint, options: CallOptions = {}): Promise<boolean> {
    return ask(this.#link, signalOf(options), "check", checkText("name", name), checkToken(token));
  }

  /**
   * Takes a lock from its holders, and returns their tokens. The lock moves on when they acknowledge
   * or their leases run out. Without `token`, a request that may have arrived is not repeated, as that
   * could hit the next holder.
   */
  async revoke(name: string, options: RevokeOptions = {}): Promise<bigint[]> {
    checkOptions(options, ["signal", "token"]);
    const { signal, token = 0n } = options;
    return tokensOf(await ask(this.#link, signal, "revoke", checkText("name", name), checkToken(token)));
  }

  /** Resolves if one of the client's brokers can grant locks, and otherwise rejects with UnavailableError. */
  async health(options: CallOptions = {}): Promise<void> {
    await ask(this.#link, signalOf(options), "health");
  }

  /**
   * Ends every call with ClosedError, and resolves within a second. A lease that was still held
   * becomes lost. As work may still be running under it, its lock passes on only when it is released,
   * 2 s after the process has ended, or at the deadline that it had, whichever comes first.
   */
  close(): Promise<void> {
    return (this.#closed ??= this.#link.close());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #acquire(request: LockRequest, { signal, onPosition }: LockOptions): Promise<Lease> {
    signal?.throwIfAborted();
    const acquisition = new Acquisition(this.#link, request, onPosition);
    return new GrantedLease(acquisition, await acquisition.granted(signal));
  }
}

function signalOf(options: CallOptions): AbortSignal | undefined {
  checkOptions(options);
  return options.signal;
}
