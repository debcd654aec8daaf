import { lookup } from "node:dns/promises";

import type { Host } from "./job.js";

const TIMEOUT_MS = 3000;

/** Finds a host name's IP addresses, within a time limit. */
export class Lookups {
  readonly #pending = new Map<number, (ipsOrFailure: string[] | string) => void>();
  #last = 0;

  constructor(private readonly host: Host) {}

  inDns(name: string): Promise<string[]> {
    return this.#start((id) => {
      lookup(name, { all: true }).then(
        (found) =>
          this.settle(
            id,
            found.map(({ address }) => address),
          ),
        (error: Error) => this.settle(id, error.message),
      );
    });
  }

  /** With the `lookup` option of a session's client, which can only run on the caller's thread. */
  byCaller(session: number, name: string): Promise<string[]> {
    return this.#start((id) => this.host.report(["lookup", session, id, name]));
  }

  settle(id: number, ipsOrFailure: string[] | string): void {
    this.#pending.get(id)?.(ipsOrFailure);
    this.#pending.delete(id);
  }

  async #start(ask: (id: number) => void): Promise<string[]> {
    const id = ++this.#last;
    const timeout = setTimeout(() => this.settle(id, "looking its name up took too long"), TIMEOUT_MS);
    const result = await new Promise<string[] | string>((resolve) => {
      this.#pending.set(id, resolve);
      ask(id);
    });
    clearTimeout(timeout);
    if (typeof result === "string") throw new Error(result);
    return result;
  }
}
