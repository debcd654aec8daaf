package com.github.lockbroker.transport;

import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * Nanoseconds from zero, which never go back. System.nanoTime stops while the machine is suspended, and Java has
 * no boot-time clock. So whatever the wall clock gains on it counts as time that has passed. It is thread-safe.
 */
public final class Clock {
  /** More than the coarsest wall clock's tick. */
  private static final long SET_BACK = TimeUnit.MILLISECONDS.toNanos(20);

  private final LongSupplier monotonic;
  private final LongSupplier wallMillis;
  private long offset;
  /** The wall clock less the monotonic one, as far as that has been counted. */
  private long skew;

  /** Reads the system's clocks. */
  public Clock() {
    this(System::nanoTime, System::currentTimeMillis);
  }

  /** Reads a monotonic clock in nanoseconds, and a wall clock in milliseconds. */
  public Clock(LongSupplier monotonic, LongSupplier wallMillis) {
    this.monotonic = monotonic;
    this.wallMillis = wallMillis;
    offset = -monotonic.getAsLong();
    skew = wall() + offset;
  }

  /** Returns the time. */
  public synchronized long now() {
    // A pause between the readings must not look like a jump, so one is taken on each side.
    long before = monotonic.getAsLong();
    long wall = wall();
    long after = monotonic.getAsLong();
    long gained = wall - after - skew;
    if (gained > 0) {
      offset += gained;
      skew += gained;
    } else if (wall - before - skew < -SET_BACK) {
      skew = wall - before;
    }
    return after + offset;
  }

  private long wall() {
    return TimeUnit.MILLISECONDS.toNanos(wallMillis.getAsLong());
  }
}
