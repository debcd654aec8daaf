package com.github.lockbroker;

/** The client was closed before or during the call. */
public final class ClientClosedException extends LockbrokerException {
  private static final long serialVersionUID = 1;

  ClientClosedException(Failure failure) {
    super(failure);
  }
}
