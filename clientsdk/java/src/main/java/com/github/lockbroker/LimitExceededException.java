package com.github.lockbroker;

/** One of the broker's limits was reached. */
public final class LimitExceededException extends LockbrokerException {
  private static final long serialVersionUID = 1;

  LimitExceededException(Failure failure) {
    super(failure);
  }
}
