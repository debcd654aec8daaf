package com.github.lockbroker;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.github.lockbroker.transport.Address;
import com.github.lockbroker.transport.Clock;
import com.github.lockbroker.transport.Credentials;
import com.github.lockbroker.transport.Loop;
import com.github.lockbroker.transport.Workers;
import com.github.lockbroker.v1.LockState;
import com.github.lockbroker.v1.Reason;
import java.net.InetAddress;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What is Java's own. The conformance scenarios cover what all SDKs share. */
class LockClientTest extends BrokerFixture {
  @Test
  void anInterruptedWaiterLeavesTheQueue() throws Exception {
    Lease holder = client.acquire(name);
    Background<Lease> waiter = Background.start(() -> client.acquire(name));
    awaitWaiters(1);
    waiter.thread().interrupt();
    assertFails(InterruptedException.class, waiter.result());
    holder.release();
    client.tryAcquire(name).release();
  }

  @Test
  void anInterruptDoesNotStopARelease() throws Exception {
    Lease lease = client.acquire(name);
    Thread.currentThread().interrupt();
    lease.release();
    assertThrows(InterruptedException.class, () -> client.acquire(name));
    assertThrows(LeaseReleasedException.class, lease::ensureHeld);
    client.tryAcquire(name).release();
  }

  @Test
  void aFutureThatTimesOutLeavesTheQueue() throws Exception {
    client.acquire(name);
    CompletableFuture<Lease> waiter = client.acquireAsync(name);
    awaitWaiters(1);
    assertFails(TimeoutException.class, waiter.orTimeout(1, TimeUnit.MILLISECONDS));
    awaitWaiters(0);
  }

  @Test
  void aCancelledFuturesCallbackCanWaitForTheSameLock() throws Exception {
    Lease holder = client.acquire(name);
    CompletableFuture<Lease> waiter = client.acquireAsync(name);
    awaitWaiters(1);
    CompletableFuture<Lease> retry = waiter.exceptionally(cancelled -> {
      holder.release();
      return client.acquireAsync(LockRequest.of(name).waitAtMost(Duration.ofSeconds(5))).join();
    });
    waiter.cancel(true);
    assertTrue(retry.get().isHeld());
  }

  @Test
  void aCancelThatCrossesTheGrantLeaksNoLock() throws Exception {
    for (int i = 0; i < 300; i++) {
      CompletableFuture<Lease> future = client.acquireAsync(name);
      for (long until = System.nanoTime() + i * 5000L; System.nanoTime() < until;) {
        Thread.onSpinWait();
      }
      if (!future.cancel(true)) {
        future.get().release();
      }
    }
    client.acquire(LockRequest.of(name).waitAtMost(Duration.ofSeconds(5))).release();
  }

  @Test
  void aLossInsideTryWithResourcesIsThrownOnce() {
    LockLostException lost = assertThrows(LockLostException.class, () -> {
      try (Lease lease = client.acquire(name)) {
        client.revoke(name, lease.token());
        lease.onLost().join();
        assertEquals(Duration.ZERO, lease.remaining());
        lease.ensureHeld();
      }
    });
    assertEquals(Reason.REASON_REVOKED, lost.reason());
    assertInstanceOf(LockLostException.class, lost.getSuppressed()[0]);
  }

  @Test
  void blockedCallbacksStallNeitherHeartbeatsNorOtherCallbacks() throws Exception {
    client.acquire(name + "/warm").release();
    Lease watched = client.acquire(LockRequest.of(name + "/watched").ttl(Duration.ofSeconds(2)));
    Lease gate = client.acquire(name);
    int count = 20;
    CountDownLatch blocked = new CountDownLatch(2 * count);
    CompletableFuture<Void> unblock = new CompletableFuture<>();
    Runnable block = () -> {
      blocked.countDown();
      unblock.join();
    };
    for (int i = 0; i < count; i++) {
      client.acquireAsync(LockRequest.of(name).shared().onPosition(position -> block.run())).thenRun(block);
    }
    eventually(() -> blocked.getCount() == count);
    gate.release();
    blocked.await();

    Thread.sleep(2200);
    assertTrue(watched.isHeld());
    CompletableFuture<LockLostException> lost = watched.onLost();
    client.revoke(watched.name(), 0);
    assertEquals(Reason.REASON_REVOKED, lost.get().reason());
    unblock.complete(null);
  }

  @Test
  void theDeadlineIsReadFromTheClockWhileTheLoopIsStuck() throws Exception {
    Session session = new Session(new Loop(new Clock(), new Workers()), Address.parseList(broker.address()),
        new Credentials(false, null, null, null, null, List.of()), InetAddress::getAllByName, Session.IDLE_SECONDS);
    try (LockClient stuck = new LockClient(session, new Defaults(null, () -> "", false))) {
      Lease lease = stuck.acquire(LockRequest.of(name).ttl(Duration.ofMillis(500)));
      CompletableFuture<Void> unblock = new CompletableFuture<>();
      session.loop.post(unblock::join);
      try {
        client.acquire(name);
        assertFalse(lease.isHeld());
        assertEquals(Reason.REASON_LEASE_EXPIRED, lease.onLost().get().reason());
      } finally {
        unblock.complete(null);
      }
      assertThrows(LockLostException.class, lease::release);
    }
  }

  @Test
  void aSuspendEndsTheLease() throws Exception {
    AtomicLong slept = new AtomicLong();
    Clock clock = new Clock(System::nanoTime, () -> System.currentTimeMillis() + slept.get());
    try (LockClient laptop = builder(broker.address()).clock(clock).ttl(Duration.ofMinutes(1)).build()) {
      Lease checked = laptop.acquire(name);
      CompletableFuture<LockLostException> unchecked = laptop.acquire(name + "/other").onLost();
      slept.set(TimeUnit.MINUTES.toMillis(2));
      assertFalse(checked.isHeld());
      assertEquals(Reason.REASON_LEASE_EXPIRED, unchecked.get().reason());
    }
  }

  @Test
  void everyKindHasItsOwnException() {
    Set<Class<?>> types = new HashSet<>();
    for (ErrorKind kind : ErrorKind.values()) {
      LockbrokerException exception = Failure.of(kind, "").toException();
      assertEquals(kind, exception.kind());
      assertTrue(types.add(exception.getClass()));
    }
  }

  @Test
  void aDowngradeAfterTheReleaseIsReleased() throws Exception {
    for (LockRequest request : List.of(LockRequest.of(name), LockRequest.of(name).unfair())) {
      Lease lease = client.acquire(request);
      lease.release();
      assertThrows(LeaseReleasedException.class, lease::downgrade);
      assertFails(LeaseReleasedException.class, lease.downgradeAsync());
    }
  }

  @Test
  void manyLocksNeedFewThreads() throws Exception {
    int before = Thread.activeCount();
    List<CompletableFuture<Lease>> leases =
        IntStream.range(0, 1200).mapToObj(i -> client.acquireAsync(name + "/" + i)).toList();
    leases.forEach(lease -> assertTrue(lease.join().isHeld()));
    assertTrue(Thread.activeCount() - before < 100, Thread.activeCount() + " threads");
    assertEquals(leases.size(), client.list(name + "/").map(LockState::getName).distinct().count());
  }

  @Test
  void aBurstOfTheLargestRequestsIsSplitIntoBatches() {
    List<CompletableFuture<Lease>> leases = IntStream.range(0, 8)
        .mapToObj(request -> IntStream.range(0, 64).mapToObj(i -> "%0512d".formatted(request * 64 + i)).toList())
        .map(names -> LockRequest.ofAll(names).owner("o".repeat(256)))
        .toList().stream().map(client::acquireAsync).toList();
    leases.forEach(lease -> assertEquals(64, lease.join().tokens().size()));
  }

  @Test
  void aCancelledReadOfAWatchLosesNoState() throws Exception {
    Watch<LockState> watch = client.watch(name);
    assertEquals(0, watch.nextAsync().get().getHolderCount());
    watch.nextAsync().cancel(true);
    Lease lease = client.acquire(name);
    assertEquals(lease.token(), watch.nextAsync().get().getHolders(0).getFencingToken());

    CompletableFuture<LockState> pending = watch.nextAsync();
    watch.close();
    assertThrows(CancellationException.class, pending::get);
  }

  @Test
  void closingEndsEverythingAndItsThread() throws Exception {
    Set<Thread> others = loopThreads();
    client.ensureHealthy();
    Lease lease = client.acquire(name);
    CompletableFuture<Lease> waiter = client.acquireAsync(name);
    Watch<LockState> watch = client.watch(name + "/other");
    watch.next();
    client.close();

    assertThrows(LockLostException.class, lease::close);
    assertFails(ClientClosedException.class, waiter);
    assertThrows(ClientClosedException.class, watch::next);
    eventually(() -> others.containsAll(loopThreads()));
    assertThrows(ClientClosedException.class, () -> client.acquire(name));
    assertThrows(ClientClosedException.class, () -> client.inspect(name));
  }

  @Test
  void halfASurrogatePairIsNotAName() {
    assertThrows(InvalidRequestException.class, () -> client.acquire("a\ud800"));
  }

  @Test
  void aWaitBeyondTheClocksRangeIsAccepted() throws Exception {
    Lease lease = client.acquire(LockRequest.of(name).waitAtMost(Duration.ofSeconds(Long.MAX_VALUE)));
    assertTrue(lease.isHeld());
  }
}
