import type { SessionSettings } from "../bridge/messages.js";
import { Brokers } from "../transport/brokers.js";
import { Security } from "../transport/security.js";
import type { Host } from "./job.js";
import { Log } from "../log.js";
import type { Lookups } from "./lookups.js";

/** The background thread's side of one client. */
export class Session {
  readonly brokers: Brokers;
  readonly log: Log;
  /** A promise for each live lease, which resolves when it is done. */
  readonly leases = new Set<Promise<void>>();

  constructor(id: number, { addresses, security, ownLookup, reached }: SessionSettings, host: Host, lookups: Lookups) {
    this.log = new Log((message) => host.report(["log", id, message]));
    this.brokers = new Brokers(
      {
        addresses,
        reached,
        log: this.log,
        lookup: (name) => (ownLookup ? lookups.byCaller(id, name) : lookups.inDns(name)),
        onReached: () => host.report(["reached", id]),
      },
      { security: new Security(security), leasesEnded: () => Promise.all(this.leases) },
    );
  }
}
