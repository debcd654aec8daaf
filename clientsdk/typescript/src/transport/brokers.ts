import { randomInt } from "node:crypto";
import { isIP } from "node:net";

import { now } from "../clock.js";
import { messageOf } from "../errors.js";
import type { Log } from "../log.js";
import type { Address } from "./address.js";
import type { Dialing } from "./connection.js";
import { Endpoint } from "./endpoint.js";
import { Failure } from "./failure.js";

// How old the last lookup may be: after a failure, and otherwise, so that new brokers get their share.
const STALE_AFTER_FAILURE_MS = 1000;
const STALE_MS = 10_000;

export interface Directory {
  addresses: readonly Address[];
  lookup(host: string): Promise<string[]>;
  /** An earlier session of the client has reached a broker. */
  reached: boolean;
  onReached(): void;
  log: Log;
}

/** The endpoints that the configured addresses stand for, and which of them a name should try. */
export class Brokers {
  /** Ranks the brokers for calls that are about no name. */
  readonly ownKey = randomInt(2 ** 32);

  #endpoints: readonly Endpoint[] = [];
  #reached: boolean;
  #resolving: Promise<void> | undefined;
  #resolvedAt = -Infinity;
  #disconnected = false;

  constructor(
    private readonly directory: Directory,
    private readonly dialing: Dialing,
  ) {
    this.#reached = directory.reached;
  }

  get count(): number {
    return this.#endpoints.length;
  }

  /** One has answered some call, at some time. */
  get reached(): boolean {
    return this.#reached;
  }

  /** Resolves the addresses, if none is usable yet. Call it before `best`. */
  resolveIfNeeded(): Promise<void> | undefined {
    if (!this.#endpoints.some((endpoint) => endpoint.usable)) return this.#resolve();
    this.#refresh(STALE_MS);
    return undefined;
  }

  /** The best-ranked for a name's key. Those that have failed come after the others, and those `tried` last of all. */
  best(key: number, tried: readonly Endpoint[]): Endpoint {
    const penalty = (endpoint: Endpoint): number => (tried.includes(endpoint) ? 2 : Number(endpoint.suspect));
    const best = this.#endpoints.reduce((a, b) =>
      (penalty(a) - penalty(b) || a.rank.compare(b.rank, key)) <= 0 ? a : b,
    );
    for (const endpoint of this.#endpoints) {
      if (endpoint.suspect && !tried.includes(endpoint) && endpoint.rank.compare(best.rank, key) < 0)
        endpoint.probeIfDue();
    }
    return best;
  }

  worked(endpoint: Endpoint): void {
    endpoint.worked();
    if (!this.#reached) this.directory.onReached();
    this.#reached = true;
  }

  /** Takes any end of a call. A refusal shows a broker that works. */
  ended(endpoint: Endpoint, failure: Failure): void {
    if (!failure.isOutage || failure === Failure.TOO_OLD) return this.worked(endpoint);
    const { label, failureIsNews } = endpoint;
    if (failureIsNews) this.directory.log.warn(label, () => `broker ${label} has failed: ${failure.message}`);
    endpoint.failed();
    this.#refresh(STALE_AFTER_FAILURE_MS);
  }

  disconnect(): void {
    this.#disconnected = true;
    for (const endpoint of this.#endpoints) endpoint.remove();
  }

  #refresh(staleAfter: number): void {
    if (now() - this.#resolvedAt >= staleAfter) void this.#resolve();
  }

  #resolve(): Promise<void> {
    const { addresses } = this.directory;
    return (this.#resolving ??= Promise.all(addresses.map((address) => this.#endpointsOf(address))).then((groups) => {
      this.#resolving = undefined;
      this.#resolvedAt = now();
      if (this.#disconnected) return;
      const latest = groups.flat();
      for (const endpoint of this.#endpoints) if (!latest.includes(endpoint)) endpoint.remove();
      this.#endpoints = latest;
    }));
  }

  /** Known endpoints stay, with their connections, also when the lookup fails. */
  async #endpointsOf(address: Address): Promise<Endpoint[]> {
    const known = this.#endpoints.filter((endpoint) => endpoint.address === address && endpoint.usable);
    try {
      const ips = new Set(await this.#ipsOf(address));
      return [...ips].map((ip) => known.find((one) => one.ip === ip) ?? new Endpoint(address, ip, this.dialing));
    } catch (error) {
      return known.length > 0 ? known : [new Endpoint(address, "", this.dialing, new Failure(messageOf(error)))];
    }
  }

  async #ipsOf(address: Address): Promise<string[]> {
    if (address.kind === "unix") return [""];
    if (isIP(address.host)) return [address.host];
    const ips = await this.directory.lookup(address.host);
    if (ips.length === 0 || !ips.every(isIP)) throw new Error("looking its name up gave no address");
    return ips;
  }
}
