import { Reason } from "../generated/lockbroker/v1/lock.js";
import type { Hold } from "./hold.js";

/** Whether another broker, or the same one later, may do better. */
export function isRetryable(reason: Reason): boolean {
  return (
    reason === Reason.UNSPECIFIED ||
    reason === Reason.NO_ZOOKEEPER ||
    reason === Reason.BROKER_STOPPING ||
    reason === Reason.SESSION_LOST
  );
}

/** The same for a lease's stream. */
export function isWorthRetrying(reason: Reason, hold: Hold, releasing: boolean): boolean {
  // A broker that is full during a failover must not cost a holder its lock.
  if (reason === Reason.LIMIT_EXCEEDED) return hold.handedOver || releasing;
  if (reason === Reason.HOLDER_UNREACHABLE) return releasing;
  // A broker that is too old for a repeated release, or for a durable lease's ticket, finds it invalid.
  if (reason === Reason.INVALID_REQUEST) return releasing || hold.durable;
  return isRetryable(reason);
}

/** Whether the broker keeps the stream open after this loss, for the holder's `release`. */
export function awaitsAcknowledgement(reason: Reason): boolean {
  return reason === Reason.REVOKED || reason === Reason.ZNODE_DELETED;
}

export function isLoss(reason: Reason): boolean {
  return reason === Reason.LEASE_EXPIRED || awaitsAcknowledgement(reason);
}

/** The API's name for a reason, if it is a known one. */
export function reasonName(reason: Reason): string | undefined {
  return reason !== Reason.UNSPECIFIED && reason in Reason ? `REASON_${Reason[reason]}` : undefined;
}
