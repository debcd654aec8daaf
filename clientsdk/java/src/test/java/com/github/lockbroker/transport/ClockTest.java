package com.github.lockbroker.transport;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class ClockTest {
  private static final long MILLI = 1_000_000;

  private long monotonic = 5000;
  private long wall = 1_700_000_000_000L;
  /** Passes just before and just after the wall clock is read. */
  private long pause;

  private final Clock clock = new Clock(() -> monotonic * MILLI, () -> {
    pass(pause);
    long read = wall;
    pass(pause);
    return read;
  });

  @Test
  void countsASuspendOnceEvenAfterTheWallClockWasSetBack() {
    pass(10);
    wall -= 3_600_000;
    assertEquals(10 * MILLI, clock.now());
    wall += 60_000;
    assertEquals(60_010 * MILLI, clock.now());
    pass(1);
    assertEquals(60_011 * MILLI, clock.now());
  }

  @Test
  void aPauseBetweenItsReadingsIsCountedOnce() {
    pause = 1000;
    assertEquals(2000 * MILLI, clock.now());
    pause = 0;
    assertEquals(2000 * MILLI, clock.now());
  }

  private void pass(long millis) {
    monotonic += millis;
    wall += millis;
  }
}
