import { Reason } from "../generated/lockbroker/v1/lock.js";

/** Whether another broker, or the same one later, may do better. */
export function isRetryable(reason: Reason): boolean {
  return (
    reason === Reason.UNSPECIFIED ||
    reason === Reason.NO_ZOOKEEPER ||
    reason === Reason.BROKER_STOPPING ||
    reason === Reason.SESSION_LOST
  );
}

/** Whether the broker keeps the stream open after this loss, for the holder's `release`. */
export function awaitsAcknowledgement(reason: Reason): boolean {
  return reason === Reason.REVOKED || reason === Reason.ZNODE_DELETED;
}

export function isLoss(reason: Reason): boolean {
  return reason === Reason.LEASE_EXPIRED || awaitsAcknowledgement(reason);
}
