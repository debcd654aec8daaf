package com.github.lockbroker;

/**
 * Work under a lock.
 *
 * @param <E> what it may throw
 */
@FunctionalInterface
public interface LockedTask<E extends Exception> {
  /** Does the work. A loss interrupts it, and work that never blocks should look at {@link Lease#ensureHeld}. */
  void run(Lease lease) throws E, InterruptedException;
}
