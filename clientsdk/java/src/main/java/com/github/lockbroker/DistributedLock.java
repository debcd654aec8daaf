package com.github.lockbroker;

import java.util.concurrent.locks.Lock;

/**
 * A lock that belongs to a thread, and is re-entrant across all locks of one client and name. Unlike a
 * local lock it can fail: locking may throw any {@link LockbrokerException}, though a busy one only for a deadlock.
 * After a loss both locking again and {@code unlock} throw {@link LockLostException}. That {@code unlock} still
 * counts. There are no conditions.
 */
public interface DistributedLock extends Lock {
  /**
   * Returns this thread's lease, for its token and for news of a loss. Release it only by unlocking.
   *
   * @throws IllegalMonitorStateException if this thread has not locked this lock
   */
  Lease lease();

  /** Returns how many times this thread has locked this lock and not yet unlocked it. */
  int getHoldCount();
}
