import { randomInt } from "node:crypto";
import { isIP } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

import { unlessAborted } from "../abort.js";
import { ClosedError, messageOf } from "../errors.js";
import type { Address } from "./address.js";
import type { Dialing } from "./connection.js";
import { Endpoint } from "./endpoint.js";
import { Failure } from "./failure.js";

const LOOKUP_TIMEOUT_MS = 3000;
const LOOKUP_INTERVAL_MS = 1000;

/** The endpoints that the configured addresses stand for. */
export class Brokers {
  #endpoints: readonly Endpoint[] = [];
  /** Where new calls start: the last one that worked. */
  preferred: Endpoint | undefined;
  #resolving: Promise<void> | undefined;
  #resolvedAt = -Infinity;
  readonly #life = new AbortController();

  constructor(
    private readonly addresses: readonly Address[],
    private readonly dialing: Dialing,
    private readonly lookup: (host: string) => Promise<string[]>,
  ) {}

  /** Never empty, after `ready`. */
  get endpoints(): readonly Endpoint[] {
    return this.#endpoints;
  }

  /** The index of the endpoint to try first. */
  get first(): number {
    return this.preferred ? Math.max(this.#endpoints.indexOf(this.preferred), 0) : 0;
  }

  /** Aborts with a ClosedError when the client starts to close. */
  get closing(): AbortSignal {
    return this.#life.signal;
  }

  /** Resolves the addresses, if none is usable yet. */
  async ready(signal: AbortSignal | undefined): Promise<void> {
    this.closing.throwIfAborted();
    if (!this.#endpoints.some((endpoint) => endpoint.usable)) await unlessAborted(this.#resolve(), signal);
  }

  /** Resolves the addresses in the background, unless that was done just now. */
  refresh(): void {
    if (!this.closing.aborted && performance.now() - this.#resolvedAt >= LOOKUP_INTERVAL_MS) void this.#resolve();
  }

  /** Refuses new calls, and ends all but leases, which may still need to reach a broker. */
  stopCalls(): void {
    this.#life.abort(new ClosedError("the lockbroker client is closed"));
  }

  disconnect(): void {
    for (const endpoint of this.#endpoints) endpoint.remove();
  }

  #resolve(): Promise<void> {
    return (this.#resolving ??= Promise.all(this.addresses.map((address) => this.#endpointsOf(address))).then(
      (groups) => {
        this.#resolving = undefined;
        this.#resolvedAt = performance.now();
        if (this.closing.aborted) return;
        const latest = groups.flat();
        for (const endpoint of this.#endpoints) if (!latest.includes(endpoint)) endpoint.remove();
        this.#endpoints = latest;
      },
    ));
  }

  /** Keeps known endpoints in their order, so that a round under way goes on. */
  async #endpointsOf(address: Address): Promise<Endpoint[]> {
    const known = this.#endpoints.filter((endpoint) => endpoint.address === address && endpoint.usable);
    try {
      const ips = new Set(await this.#ipsOf(address));
      const kept = known.filter((endpoint) => ips.delete(endpoint.ip));
      const added: Endpoint[] = [];
      // A random order spreads clients over the brokers behind one name.
      for (const ip of ips) added.splice(randomInt(added.length + 1), 0, new Endpoint(address, ip, this.dialing));
      return [...kept, ...added];
    } catch (error) {
      return known.length > 0 ? known : [new Endpoint(address, "", this.dialing, new Failure(messageOf(error)))];
    }
  }

  async #ipsOf(address: Address): Promise<string[]> {
    if (address.kind === "unix") return [""];
    if (isIP(address.host)) return [address.host];
    const ips = await Promise.race([this.lookup(address.host), sleep(LOOKUP_TIMEOUT_MS, [], { ref: false })]);
    if (ips.length === 0 || !ips.every(isIP)) throw new Error("looking its name up gave no address");
    return ips;
  }
}
