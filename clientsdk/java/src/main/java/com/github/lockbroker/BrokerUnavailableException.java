package com.github.lockbroker;

/** No broker could answer, which says nothing about the lock. The message has each address. */
public final class BrokerUnavailableException extends LockbrokerException {
  private static final long serialVersionUID = 1;

  BrokerUnavailableException(Failure failure) {
    super(failure);
  }
}
