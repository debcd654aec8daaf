package com.github.lockbroker;

/** A lock was held and no longer is. */
public final class LockLostException extends LockbrokerException {
  private static final long serialVersionUID = 1;

  LockLostException(Failure failure) {
    super(failure);
  }
}
