package com.github.lockbroker;

/** The name is in use as another kind of lock, or with other permits. */
public final class KindMismatchException extends LockbrokerException {
  private static final long serialVersionUID = 1;

  KindMismatchException(Failure failure) {
    super(failure);
  }
}
