import type { Fault } from "./errors.js";
import { Reason } from "./generated/lockbroker/v1/lock.js";
import { reasonName } from "./protocol/reasons.js";

const CAUSES: Partial<Record<Reason, string>> = {
  [Reason.LEASE_EXPIRED]: "its lease ran out",
  [Reason.REVOKED]: "it was revoked",
  [Reason.ZNODE_DELETED]: "its znode was deleted",
  [Reason.SESSION_LOST]: "the broker's ZooKeeper session ended",
  [Reason.BROKER_STOPPING]: "the broker stopped",
};

export function lossMessage(name: string, cause: string): string {
  return `lock ${JSON.stringify(name)} was lost: ${cause}`;
}

/** `failures` says what became of the brokers that were tried. */
export function lossFault(name: string, reason: Reason, atMaximum: boolean, failures?: string): Fault {
  const cause =
    atMaximum && reason === Reason.LEASE_EXPIRED
      ? "it reached its maximum hold"
      : (CAUSES[reason] ?? `its lease ended with ${reasonName(reason) ?? "no known reason"}`);
  return {
    kind: "lost",
    message: lossMessage(name, failures ? `${cause} (${failures})` : cause),
    reason: reasonName(reason),
  };
}
