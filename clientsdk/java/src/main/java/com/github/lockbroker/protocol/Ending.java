package com.github.lockbroker.protocol;

import com.github.lockbroker.v1.Reason;

/** How a lease ends, and why. */
record Ending(Outcome outcome, Reason reason) {
  static final Ending RELEASED = new Ending(Outcome.RELEASED, Reason.REASON_UNSPECIFIED);
  static final Ending UNANSWERED = unavailable(Reason.REASON_UNSPECIFIED);
  static final Ending HOLDS_IGNORED = new Ending(Outcome.REFUSED, Reason.REASON_INVALID_REQUEST);

  static Ending unavailable(Reason reason) {
    return new Ending(Outcome.UNAVAILABLE, reason);
  }
}
