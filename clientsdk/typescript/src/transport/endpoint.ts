import { now } from "../clock.js";
import { type Address, joinHostPort } from "./address.js";
import { Attempt } from "./attempt.js";
import { Connection, type Dialing } from "./connection.js";
import { Failure } from "./failure.js";
import { HEALTH } from "./health.js";
import { brokerText, Rank } from "./rank.js";

// Retries within this time of a failed dial share its failure, so that thousands of leases do not
// each dial a dead broker.
const REDIAL_AFTER_MS = 20;
const PROBE_INTERVAL_MS = 1000;

/** One broker, and the connection that new calls to it use. */
export class Endpoint {
  readonly rank: Rank;
  /** Why no call can be made, if so. */
  #obstacle: Failure | undefined;
  #current: Connection | undefined;
  #health: "untried" | "working" | "failed" = "untried";
  #probeAt = 0;
  #probe: AbortController | undefined;

  /** `ip` is empty for a Unix socket, and for a name that did not resolve. */
  constructor(
    readonly address: Address,
    readonly ip: string,
    private readonly dialing: Dialing,
    obstacle?: Failure,
  ) {
    this.#obstacle = obstacle;
    this.rank = new Rank(address.kind === "tcp" && ip !== "" ? brokerText(ip, address.port) : address.text);
  }

  get usable(): boolean {
    return !this.#obstacle;
  }

  /** It goes after the others. */
  get suspect(): boolean {
    return this.#health === "failed" || !this.usable;
  }

  /** A name like localhost may have addresses on which nothing ever listens. */
  get failureIsNews(): boolean {
    return this.#health === "working" || (this.#health === "untried" && this.label === this.address.text);
  }

  get label(): string {
    const { address, ip } = this;
    if (address.kind === "unix" || ip === "" || ip === address.host) return address.text;
    return `${address.text} (${joinHostPort(ip, address.port)})`;
  }

  /**
   * Returns a connection for one call, to be followed by its `endCall`. One that has failed is
   * replaced, as the broker may be back.
   */
  beginCall(isRetry: boolean): Connection | Failure {
    if (this.#obstacle) return this.#obstacle;
    const old = this.#current;
    if (old?.failed && (!isRetry || now() - old.createdAt >= REDIAL_AFTER_MS)) old.retire();
    const connection = old && !old.retired ? old : new Connection(this.address, this.ip, this.dialing);
    this.#current = connection;
    connection.beginCall();
    return connection;
  }

  worked(): void {
    this.#health = "working";
  }

  failed(): void {
    this.#health = "failed";
    this.#probeAt = now() + PROBE_INTERVAL_MS;
  }

  /** Finds out in the background whether it works again, so that no request pays for that. */
  probeIfDue(): void {
    if (this.#probe || now() < this.#probeAt) return;
    const { signal } = (this.#probe = new AbortController());
    new Attempt(this.beginCall(false), HEALTH, { signal }).next().then(
      (answer) => {
        this.#probe = undefined;
        if (answer instanceof Failure && answer.isOutage && answer !== Failure.UNIMPLEMENTED) this.failed();
        else this.worked();
      },
      () => undefined, // It was removed.
    );
  }

  remove(): void {
    this.#probe?.abort();
    this.#obstacle ??= new Failure("no longer among the client's addresses");
    this.#current?.retire();
  }
}
