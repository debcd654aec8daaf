import { type Address, joinHostPort } from "./address.js";
import { Connection, type Dialing } from "./connection.js";
import { Failure } from "./failure.js";

// Retries within this time of a failed dial share its failure, so that thousands of leases do not
// each dial a dead broker.
const REDIAL_AFTER_MS = 20;

/** One broker, and the connection that new calls to it use. */
export class Endpoint {
  /** Why no call can be made, if so. */
  #obstacle: Failure | undefined;
  #current: Connection | undefined;

  /** `ip` is empty for a Unix socket, and for a name that did not resolve. */
  constructor(
    readonly address: Address,
    readonly ip: string,
    private readonly dialing: Dialing,
    obstacle?: Failure,
  ) {
    this.#obstacle = obstacle;
  }

  get usable(): boolean {
    return !this.#obstacle;
  }

  get label(): string {
    const { address, ip } = this;
    if (address.kind === "unix" || ip === "" || ip === address.host) return address.text;
    return `${address.text} (${joinHostPort(ip, address.port)})`;
  }

  /**
   * Returns a connection for one call, to be followed by its `endCall`. One that has failed is
   * replaced: gRPC would fail the call without dialling, though the broker may be back.
   */
  beginCall(isRetry: boolean): Connection | Failure {
    if (this.#obstacle) return this.#obstacle;
    const old = this.#current;
    if (old?.failed && (!isRetry || performance.now() - old.createdAt >= REDIAL_AFTER_MS)) old.retire();
    const connection = old && !old.retired ? old : new Connection(this.address, this.ip, this.dialing);
    this.#current = connection;
    connection.beginCall();
    return connection;
  }

  remove(): void {
    this.#obstacle ??= new Failure("no longer among the client's addresses");
    this.#current?.retire();
  }
}
