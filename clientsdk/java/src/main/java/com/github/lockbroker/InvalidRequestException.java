package com.github.lockbroker;

/** The request or the client's settings are wrong. */
public final class InvalidRequestException extends LockbrokerException {
  private static final long serialVersionUID = 1;

  InvalidRequestException(Failure failure) {
    super(failure);
  }
}
