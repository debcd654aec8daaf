package com.github.lockbroker;

import com.github.lockbroker.v1.Reason;

/** A failed call or a lost lock. The subclass says which kind. */
public abstract class LockbrokerException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final ErrorKind kind;
  private final Reason reason;

  LockbrokerException(Failure failure) {
    super(failure.message(), failure.cause());
    kind = failure.kind();
    reason = failure.reason();
  }

  /** Returns the kind, which goes with the subclass. */
  public ErrorKind kind() {
    return kind;
  }

  /** Returns the exact cause: REASON_UNSPECIFIED unless a broker gave one, or a lease's deadline passed. */
  public Reason reason() {
    return reason;
  }
}
