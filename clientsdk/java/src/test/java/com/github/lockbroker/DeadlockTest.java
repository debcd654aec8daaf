package com.github.lockbroker;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class DeadlockTest extends BrokerFixture {
  /** Longer than the brokers take to break a deadlock. */
  private static final Duration LONG = Duration.ofSeconds(3);

  @Test
  void oneOfTwoThreadsFailsAndTheCycleNamesBoth() throws Exception {
    CyclicBarrier bothHold = new CyclicBarrier(2);
    List<Background<DeadlockException>> threads = Stream.of(List.of("a", "b"), List.of("b", "a"))
        .map(order -> Background.<DeadlockException>start(() -> {
          Thread.currentThread().setName("é".repeat(200) + "takes-" + order.get(0));
          try {
            client.run(order.get(0), outer -> {
              bothHold.await();
              client.acquire(order.get(1)).release();
            });
            return null;
          } catch (DeadlockException deadlock) {
            return deadlock;
          }
        })).toList();
    List<DeadlockException> failed = new ArrayList<>();
    for (var thread : threads) {
      Optional.ofNullable(thread.result().get()).ifPresent(failed::add);
    }
    assertEquals(1, failed.size());
    assertEquals(2, failed.get(0).cycle().size());
    failed.get(0).cycle().forEach(step ->
        assertTrue(step.getBlockedBy().endsWith("étakes-" + step.getName()), step.getBlockedBy()));
  }

  @Test
  void locksLeadersAndHandlesTakePart() throws Exception {
    DistributedLock lock = client.lock(name);
    lock.lock();
    for (int i = 0; i < 100; i++) { // They are too many for a scope, and do not push the lock out of it.
      client.acquire(name + i);
    }
    CompletableFuture<Throwable> stopped = new CompletableFuture<>();
    LockRequest election = LockRequest.of("election").campaign("");
    LeaderRunner runner = client.lead(election, lease -> client.acquire(election), stopped::complete);
    assertThrows(DeadlockException.class, () -> client.acquireLease(LockRequest.of(name).ttl(Duration.ofHours(1))));
    assertInstanceOf(DeadlockException.class, stopped.get());
    runner.close();
    lock.unlock();
  }

  @Test
  void aTimedTryLockGivesUpEarly() throws Exception {
    client.run(name, lease -> assertFalse(client.lock(name).tryLock(1, TimeUnit.HOURS)));
  }

  @Test
  void aWaitThatCanSucceedDoes() throws Exception {
    Background<?> handedOver = Background.start(() -> {
      Lease first = client.acquire(name + "/bare");
      CompletableFuture.delayedExecutor(LONG.toMillis(), TimeUnit.MILLISECONDS).execute(first::release);
      return client.acquire(name + "/bare");
    });
    Background<?> limited = Background.start(() -> assertThrows(LockLostException.class, () ->
        client.run(LockRequest.of(name + "/limited").maxHold(LONG), lease -> client.lock(lease.name()).lock())));
    CompletableFuture<Lease> next = client.call(name, lease -> {
      CompletableFuture<Lease> notAwaited = client.acquireAsync(name);
      handedOver.result().get();
      return notAwaited;
    });
    next.get().release();
    limited.result().get();
  }

  @Test
  void askingMakesEveryHoldCount() throws Exception {
    try (LockClient strict = builder(broker.address()).failOnDeadlock(true).build()) {
      strict.acquire(name);
      CompletableFuture<Lease> excused = strict.acquireAsync(LockRequest.of(name).failOnDeadlock(false));
      assertFails(DeadlockException.class, strict.acquireAsync(name));
      assertFalse(excused.isDone());
    }
  }

  @Test
  void aScopeOfLongNamesFitsBesideThem() throws Exception {
    for (String prefix : List.of("held", "asked")) {
      client.acquire(LockRequest.ofAll(
          IntStream.range(10, 74).mapToObj(i -> prefix + i + "x".repeat(500)).toList()));
    }
  }
}
