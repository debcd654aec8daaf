package com.github.lockbroker.protocol;

import com.github.lockbroker.v1.AcquireRequest;
import com.github.lockbroker.v1.Scope;
import java.util.Optional;

/** A {@link Machine}'s way to the brokers. No method may block, or give the machine another input. */
public interface Wire {
  /** Returns the number of brokers, which changes when host names resolve anew. */
  int addresses();

  /** Says whether the client has ever reached a broker, with any call. */
  boolean hasReachedBroker();

  /** Returns a new secret of 16 to 64 bytes. */
  byte[] newLeaseId();

  /** Returns what the caller holds now, if anything. */
  Optional<Scope> scope();

  /** Returns a number in [0, 1), for jitter. */
  double random();

  /**
   * Opens a stream, numbered from 1, and sends its first message. No other stream is open. It goes to the
   * best-ranked broker, leaving out those of this lease's last {@code tried} streams.
   */
  void open(int stream, int tried, AcquireRequest.Builder first);

  /** Sends on the open stream, after all that came before, even if it is still connecting. */
  void send(AcquireRequest message);

  /** Abandons the open stream, which may have ended. If silent, its connection may be dead. */
  void close(boolean silent);
}
