package com.github.lockbroker;

/** A fault in the broker. */
public final class BrokerFaultException extends LockbrokerException {
  private static final long serialVersionUID = 1;

  BrokerFaultException(Failure failure) {
    super(failure);
  }
}
