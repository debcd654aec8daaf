package com.github.lockbroker;

/**
 * Work under a lock that has a result.
 *
 * @param <T> the result
 * @param <E> what it may throw
 */
@FunctionalInterface
public interface LockedCall<T, E extends Exception> {
  /** Does the work. A loss interrupts it, and work that never blocks should look at {@link Lease#ensureHeld}. */
  T call(Lease lease) throws E, InterruptedException;
}
