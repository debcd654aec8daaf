package com.github.lockbroker;

import java.util.Locale;

/** What went wrong, in the words that every SDK uses. Each kind has an exception class of its own. */
public enum ErrorKind {
  /** See {@link LockBusyException}. */
  BUSY,
  /** See {@link LockLostException}. */
  LOST,
  /** See {@link BrokerUnavailableException}. */
  UNAVAILABLE,
  /** See {@link InvalidRequestException}. */
  INVALID,
  /** See {@link PermissionDeniedException}. */
  DENIED,
  /** See {@link KindMismatchException}. */
  MISMATCH,
  /** See {@link LimitExceededException}. */
  LIMIT,
  /** See {@link BrokerFaultException}. */
  INTERNAL,
  /** See {@link ClientClosedException}. */
  CLOSED,
  /** See {@link LeaseReleasedException}. */
  RELEASED;

  /** Returns the word, in lower case. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
