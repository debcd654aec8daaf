package com.github.lockbroker;

/** The credentials are missing or wrong, or do not allow the call. */
public final class PermissionDeniedException extends LockbrokerException {
  private static final long serialVersionUID = 1;

  PermissionDeniedException(Failure failure) {
    super(failure);
  }
}
