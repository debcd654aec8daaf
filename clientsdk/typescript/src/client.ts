import { Acquisition } from "./bridge/acquisition.js";
import { Link } from "./bridge/link.js";
import type { LockRequest } from "./bridge/messages.js";
import { ask, follow } from "./bridge/query.js";
import { Take } from "./bridge/take.js";
import { LeaseHandle, parseHandle } from "./handle.js";
import { checkOptions, checkText, checkToken, type Form, lockRequest, signalOf, wrong } from "./input.js";
import { lead } from "./lead.js";
import { GrantedLease, guard } from "./lease.js";
import { contenderOf, lockStateOf, tokensOf } from "./results.js";
import { Caller } from "./scope.js";
import { readSettings, type Settings } from "./settings.js";
import type {
  CallOptions,
  CampaignOptions,
  ClientOptions,
  Contender,
  Handle,
  HandleOptions,
  LeadOptions,
  Lease,
  LockOptions,
  LockState,
  RevokeOptions,
} from "./types.js";

type Names = string | readonly string[];
type Work<T> = (lease: Lease) => T | PromiseLike<T>;
type Send<T> = (request: LockRequest, caller: Caller, options: LockOptions) => Promise<T>;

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
  acquire(name: Names, options: LockOptions = {}): Promise<Lease> {
    return this.#request(name, options, {}, this.#lease);
  }

  /** Takes a lock if that needs no wait, and otherwise rejects with BusyError. */
  tryAcquire(name: Names, options: Omit<LockOptions, "waitMs"> = {}): Promise<Lease> {
    return this.#request(name, options, { tryOnce: true }, this.#lease);
  }

  /**
   * Acquires a lock, awaits `work`, and releases the lock. If the lock did not last, it rejects with
   * LostError, whose `cause` is any other error that `work` threw.
   */
  withLock<T>(name: Names, work: Work<T>): Promise<T>;
  withLock<T>(name: Names, options: LockOptions, work: Work<T>): Promise<T>;
  withLock<T>(name: Names, second: LockOptions | Work<T>, third?: Work<T>): Promise<T> {
    const [options, work] = typeof second === "function" && !third ? [{}, second] : [second as LockOptions, third];
    if (typeof work !== "function") return Promise.reject(wrong("the last argument", "a function", work));
    return this.#request(name, options, {}, async (request, caller) => {
      const lease = await this.#lease(request, caller, options);
      return guard(lease, () => caller.enclose(lease, request, work));
    });
  }

  /** Waits to lead an election. Followers see `value` for as long as the lease is held. */
  campaign(name: string, value: string, options: CampaignOptions = {}): Promise<Lease> {
    return this.#request(name, options, { campaign: { value } }, this.#lease);
  }

  /**
   * Campaigns, and leads when it wins, until the signal aborts. After a loss or an outage it campaigns again.
   * It rejects only if that cannot help: with InvalidError, DeniedError, MismatchError, DeadlockError or ClosedError.
   */
  lead(name: string, value: string, options: LeadOptions): Promise<void> {
    return this.#request(name, options, { use: "lead", campaign: { value } }, (request, caller) =>
      lead(this.#link, caller, request, options),
    );
  }

  /** Waits for a lock that outlives this process. It waits and fails as `acquire` does, and is always fair. */
  acquireLease(name: Names, options: HandleOptions): Promise<Handle> {
    return this.#request(name, options, { use: "handle" }, this.#handle);
  }

  /** `acquireLease` with no wait. */
  tryAcquireLease(name: Names, options: Omit<HandleOptions, "waitMs">): Promise<Handle> {
    return this.#request(name, options, { use: "handle", tryOnce: true }, this.#handle);
  }

  /** `acquireLease` for the lead of an election. */
  campaignLease(name: string, value: string, options: Omit<HandleOptions, "mode" | "permits">): Promise<Handle> {
    return this.#request(name, options, { use: "handle", campaign: { value } }, this.#handle);
  }

  /**
   * Restores a handle from its text, in any process of the same identity, or throws InvalidError. It asks no
   * broker, so the handle has no token and is not held until it has been renewed.
   */
  handle(text: string): Handle {
    return new LeaseHandle(this.#link, parseHandle(text));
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

  /** Its promise goes to the application unwrapped, so that it is known if a callback returns it. */
  #request<T>(name: Names, options: LockOptions, form: Form, send: Send<T>): Promise<T> {
    return Caller.call(this.#settings, async (caller) => {
      const request = lockRequest(name, options, this.#settings, caller.task, form);
      if (caller.undecided) await Promise.resolve();
      return await send(request, caller, options);
    });
  }

  readonly #lease: Send<Lease> = async (request, caller, options) => {
    const { signal, onPosition } = options;
    signal?.throwIfAborted();
    const acquisition = new Acquisition(this.#link, request, caller.scope(request, options), onPosition);
    return new GrantedLease(acquisition, await acquisition.granted(signal));
  };

  readonly #handle: Send<Handle> = async (request, caller, options) => {
    options.signal?.throwIfAborted();
    const take = new Take(this.#link, request, caller.scope(request, options));
    return new LeaseHandle(this.#link, await take.granted(options.signal));
  };
}
