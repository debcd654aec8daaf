/** Durations are in milliseconds. A setting that is left out takes the variable named here. */
export interface ClientOptions {
  /**
   * `host:port` or `unix:///path`, or several, in an array or with commas between. A host name stands
   * for every address that it resolves to. `LOCKBROKER_ADDR`, else `127.0.0.1:5625`.
   */
  address?: string | readonly string[] | undefined;
  /** The default for each lock's `ttlMs`, else 10,000. */
  ttlMs?: number | undefined;
  /** The default for each lock's `owner`, else host/program/pid/task-N, where nested calls share an N. */
  owner?: string | undefined;
  /** The default for each lock's `failOnDeadlock`, else false. */
  failOnDeadlock?: boolean | undefined;
  /**
   * Follows `withLock` and `lead` callbacks past their first `await`, so that requests made there say what they
   * hold. It is on by default from Node 24, and with the client's `failOnDeadlock`. Before Node 24 it puts an async
   * hook on every promise in the process.
   */
  followScopes?: boolean | undefined;
  /** Turns TLS on for TCP addresses, as does any of the three files below. `LOCKBROKER_TLS`. */
  tls?: boolean | undefined;
  /** The authorities to trust in place of Node's. Read for each connection. `LOCKBROKER_CA_FILE`. */
  caFile?: string | undefined;
  /** This client's certificate. Read for each connection. `LOCKBROKER_CERT_FILE`. */
  certFile?: string | undefined;
  /** The key to `certFile`. `LOCKBROKER_KEY_FILE`. */
  keyFile?: string | undefined;
  /**
   * Holds a bearer token, and is read again when a second has passed. It needs TLS, loopback or a
   * Unix socket. `LOCKBROKER_TOKEN_FILE`.
   */
  tokenFile?: string | undefined;
  /** Where to find those variables, in place of `process.env`. */
  env?: Readonly<Record<string, string | undefined>> | undefined;
  /** Returns a host name's IP addresses, in place of `dns.lookup`. */
  lookup?: ((host: string) => Promise<string[]>) | undefined;
  /** Hears of moves, losses and retries, in place of `console`. Nothing is logged while all is well. */
  logger?: Logger | undefined;
}

/** `console` fits, as do pino's and winston's loggers. */
export interface Logger {
  warn(message: string): unknown;
}

export interface CallOptions {
  /** Ends the call, which then rejects with the signal's reason. It never ends a hold. */
  signal?: AbortSignal | undefined;
}

/** What every request for a lock takes. */
export interface WaitOptions extends CallOptions {
  /**
   * Limits the wait, after which the error is BusyError, or UnavailableError in an outage. 0 tries once.
   * A broker that has gone silent adds some seconds. For a hard limit, use `AbortSignal.timeout`.
   */
  waitMs?: number | undefined;
  /**
   * How long the lock outlives a holder that has gone silent, which is also how long the holder can
   * be without a broker. It does not limit the hold.
   */
  ttlMs?: number | undefined;
  /** What others see when they ask who holds the lock. */
  owner?: string | undefined;
  /**
   * Keeps the lock taken until this long after the grant, even if it is released sooner or its holder dies.
   * A job that several hosts try at about the same time then runs once.
   */
  minHoldMs?: number | undefined;
  /** The lock is lost this long after the grant at the latest, so a holder that hangs cannot keep it. 0 is no limit. */
  maxHoldMs?: number | undefined;
  /** Locks that the caller holds while it waits, besides those of the callbacks that it is in. */
  whileHolding?: readonly (Lease | Handle)[] | undefined;
  /**
   * Says that those locks, and the callbacks', stay held for as long as this request waits, so that a
   * deadlock may fail it with DeadlockError. It is not so for a promise that nobody awaits.
   */
  failOnDeadlock?: boolean | undefined;
}

export interface CampaignOptions extends WaitOptions {
  /** Is told the place in the queue as it changes: 1 is next, and 0 is any place if unfair. */
  onPosition?: ((position: number) => void) | undefined;
}

export interface LockOptions extends CampaignOptions {
  /** Exclusive by default. */
  mode?: Mode | undefined;
  /** Fair by default. */
  policy?: Policy | undefined;
  /** Makes the name a semaphore with at most this many holders. All contenders must agree. */
  permits?: number | undefined;
}

export interface HandleOptions extends Omit<LockOptions, "policy" | "onPosition"> {
  /** How long the lock lasts after the grant, and after each renewal. */
  ttlMs: number;
}

export interface LeadOptions extends Omit<CampaignOptions, "waitMs"> {
  /** Ends the runner, which steps down and then resolves. */
  signal?: AbortSignal | undefined;
  /**
   * Is called on each win. It may return at once, or work until `lease.signal` aborts; the lead is
   * kept either way. If it throws, the runner steps down and campaigns again.
   */
  started: (lease: Lease) => unknown;
  /** Is called once for each `started`, after that has returned and before the lock is released. */
  stopped?: ((cause: unknown) => unknown) | undefined;
}

export interface RevokeOptions extends CallOptions {
  /** Only the holder with this token. Otherwise every holder. */
  token?: bigint | undefined;
}

export type ErrorKind =
  "busy" | "lost" | "unavailable" | "invalid" | "denied" | "mismatch" | "limit" | "internal" | "closed" | "released";

export type Mode = "exclusive" | "shared";

/** Fair is first come, first served. Unfair promises no order, and is faster under contention. */
export type Policy = "fair" | "unfair";

/** A held lock. It renews itself, and keeps the process alive, until it is released or lost. */
export interface Lease extends AsyncDisposable {
  /** The lock's name, or the first of several. */
  readonly name: string;
  readonly names: readonly string[];
  /**
   * The fencing token. Pass it to whatever the lock protects, and have that refuse tokens below the
   * highest that it has seen. With several names it is the first one's.
   */
  readonly token: bigint;
  /** A token for each name, in the order of the request. */
  readonly tokens: readonly bigint[];
  /** Reads the clock, so it is right even in a busy loop or after a pause. Once false, it stays false. */
  readonly held: boolean;
  /** The time until the lock is lost unless it is renewed first. 0 once it is not held. */
  readonly remainingMs: number;
  /**
   * Aborts with a LostError on loss, and with a ReleasedError on release. Its `aborted`, `reason` and
   * `throwIfAborted` read the clock, as `held` does.
   */
  readonly signal: AbortSignal;
  /**
   * Turns a fair, exclusive hold into a shared one, with no gap and the same token. Stop writing
   * first. If the signal aborts, the downgrade still goes ahead.
   */
  downgrade(options?: CallOptions): Promise<void>;
  /**
   * Resolves once any broker has confirmed that the lock is free or handed on. Rejects with LostError if
   * the lock did not last until now. If none confirms by the deadline, or in 20 s, it rejects with
   * UnavailableError. It then goes on trying while the process lives, and the lock frees by itself. It may
   * be repeated. Call it after a loss too: that passes a revoked lock on sooner.
   */
  release(): Promise<void>;
  /** Like `release`, but only a loss is an error: without one, the work was protected. */
  [Symbol.asyncDispose](): Promise<void>;
}

/**
 * A lock that lasts for its ttl after the grant or the latest renewal, whatever becomes of this process
 * and of the brokers. Nothing renews or releases it in the background.
 */
export interface Handle extends Pick<Lease, "name" | "names"> {
  /** As a lease's. A restored handle has 0 until it has been renewed. */
  readonly token: bigint;
  /** A token for each name. A restored handle learns only the first. */
  readonly tokens: readonly bigint[];
  /** Reads the clock. A revocation, or a release by another process, shows only in `renew`. */
  readonly held: boolean;
  /** The time until the lock is lost unless it is renewed first. 0 while it is not held. */
  readonly remainingMs: number;
  /** What `client.handle` takes. Keep it secret: it is all that is needed to release the lock. */
  text(): string;
  /**
   * Makes the lock last for its ttl from now. Rejects with LostError if it has lapsed, been revoked, been
   * released elsewhere or reached its maximum hold. After an outage the deadline stands.
   */
  renew(options?: CallOptions): Promise<void>;
  /**
   * Gives the lock up, and never frees a later holder's. Repeat it after UnavailableError. It resolves to false if
   * the lease had lapsed, or been revoked or released, perhaps by an attempt whose answer was lost.
   */
  release(options?: CallOptions): Promise<boolean>;
}

/** One wait in a deadlock. Both fields are empty if the caller may not read the name. */
export interface DeadlockStep {
  /** The lock that is awaited. */
  name: string;
  /** The owner of the holder, or of the earlier waiter, that is in the way. */
  blockedBy: string;
}

/** Who holds and who awaits a name. */
export interface LockState {
  name: string;
  /** What the name is in use as, if anything. */
  kind: "lock" | "semaphore" | "election" | undefined;
  /** A semaphore's size, else 0. */
  permits: number;
  /** In queue order. At most 1,000 contenders are shown; `list` shows 16 holders and no waiters. */
  holders: Contender[];
  waiters: Contender[];
  /** Shown or not. */
  holderCount: number;
  waiterCount: number;
  /** The name's directory in ZooKeeper. */
  path: string;
}

/** A holder or a waiter. */
export interface Contender {
  owner: string;
  mode: Mode;
  policy: Policy;
  /** The token that it has, or will be granted. */
  token: bigint;
  /** When it joined the queue, by ZooKeeper's clock. */
  since: Date;
  ageMs: number;
  /** For a holder: the part of `ageMs` for which it waited. */
  waitedMs: number;
  /** For a lease that needs no session: at most how long it lasts without another renewal. */
  expiresInMs?: number;
  /** It has been released, and keeps the lock taken until its minimum hold is over. */
  released: boolean;
  /** For a holder: its own waits, once they have lasted. A name that the caller may not read is empty. Not in `watch`. */
  waitsFor: { name: string; ageMs: number }[];
  /** A campaign's value. */
  value: string;
  /** It has been revoked and has not yet let go. */
  revoked: boolean;
  /** It is a Curator, kazoo or go-zookeeper lock in a shared directory. */
  foreign: boolean;
  znode: string;
}
