package com.github.lockbroker;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;

class BlockTest extends BrokerFixture {
  @Test
  void returnsOrThrowsWhatTheWorkDoesAndReleases() throws Exception {
    assertEquals(name, client.call(name, Lease::name));
    assertThrows(IOException.class, () -> client.run(name, lease -> {
      throw new IOException();
    }));
    client.tryAcquire(name).release();
  }

  @Test
  void aLossDuringBusyWorkLeavesNoInterruptBehind() {
    assertThrows(LockLostException.class, () -> client.run(name, lease -> {
      client.revokeAsync(name, 0);
      while (!Thread.currentThread().isInterrupted()) {
        Thread.onSpinWait();
      }
    }));
    assertFalse(Thread.interrupted());
  }

  @Test
  void aLossDuringBlockedWorkIsThrownAsALoss() {
    LockLostException lost = assertThrows(LockLostException.class, () -> client.run(name, lease -> {
      client.revokeAsync(name, 0);
      Thread.sleep(Long.MAX_VALUE);
    }));
    assertInstanceOf(InterruptedException.class, lost.getSuppressed()[0]);
  }

  @Test
  void aLossAsTheWorkEndsInterruptsNothingLater() throws Exception {
    for (int i = 0; i < 200; i++) {
      assertThrows(LockLostException.class, () -> client.run(name, lease -> lease.driver().stop("a test")));
      Thread.sleep(1);
    }
  }

  @Test
  void somebodyElsesInterruptStays() {
    assertThrows(LockLostException.class, () -> client.run(name, lease -> {
      Thread.currentThread().interrupt();
      lease.driver().stop("a test");
      // Waiting would hide the interrupt for a moment, or throw.
      for (long until = System.nanoTime() + 200_000_000; System.nanoTime() < until;) {
        Thread.onSpinWait();
      }
    }));
    assertTrue(Thread.interrupted());
  }

  @Test
  void closingTheClientKeepsTheLockUntilTheWorkHasEnded() throws Exception {
    try (LockClient closing = broker.client()) {
      assertThrows(LockLostException.class, () -> closing.run(name, lease -> {
        Background.start(Executors.callable(closing::close));
        assertThrows(InterruptedException.class, () -> Thread.sleep(Long.MAX_VALUE));
        assertThrows(LockBusyException.class,
            () -> client.acquire(LockRequest.of(name).waitAtMost(Duration.ofMillis(300))));
      }));
    }
    client.tryAcquire(name).release();
  }
}
