package com.github.lockbroker;

/** A lease was used after its release. */
public final class LeaseReleasedException extends LockbrokerException {
  private static final long serialVersionUID = 1;

  LeaseReleasedException(Failure failure) {
    super(failure);
  }
}
