package com.github.lockbroker.protocol;

import com.github.lockbroker.v1.Reason;

/** What the broker's reasons mean to a client. */
public final class Reasons {
  private Reasons() {}

  /** Says whether another broker, or the same one later, may do better. */
  public static boolean isRetryable(Reason reason) {
    return reason == Reason.REASON_UNSPECIFIED || reason == Reason.REASON_NO_ZOOKEEPER
        || reason == Reason.REASON_BROKER_STOPPING || reason == Reason.REASON_SESSION_LOST;
  }

  static boolean isWorthRetrying(Reason reason, Standing standing, boolean durable) {
    boolean releasing = standing.is(Standing.State.RELEASING);
    return switch (reason) {
      case REASON_LIMIT_EXCEEDED -> releasing || standing.isHolder();
      case REASON_HOLDER_UNREACHABLE -> releasing;
      // So says a broker that is too old to know a repeated release, or a durable lease's ticket.
      case REASON_INVALID_REQUEST -> releasing || durable;
      default -> isRetryable(reason);
    };
  }

  /** Says whether a request or lease is gone from the brokers. */
  public static boolean isLoss(Reason reason) {
    return reason == Reason.REASON_LEASE_EXPIRED || awaitsAcknowledgement(reason);
  }

  static boolean awaitsAcknowledgement(Reason reason) {
    return reason == Reason.REASON_REVOKED || reason == Reason.REASON_ZNODE_DELETED;
  }
}
