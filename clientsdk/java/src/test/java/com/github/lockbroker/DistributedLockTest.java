package com.github.lockbroker;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class DistributedLockTest extends BrokerFixture {
  private int unprotected;

  @Test
  void isReentrantAcrossObjectsAndBelongsToItsThread() throws Exception {
    DistributedLock lock = client.lock(name);
    lock.lock();
    assertTrue(client.lock(name).tryLock());
    assertEquals(2, lock.getHoldCount());
    elsewhere(() -> assertThrows(IllegalMonitorStateException.class, lock::unlock));

    lock.unlock();
    assertFalse(elsewhere(() -> lock.tryLock(20, TimeUnit.MILLISECONDS)));
    assertFalse(elsewhere(() -> lock.tryLock(-1, TimeUnit.DAYS)));
    lock.unlock();
    assertThrows(IllegalMonitorStateException.class, lock::unlock);
    assertTrue(isFree(lock));
  }

  @Test
  void excludesThreads() throws Exception {
    List<Background<Object>> workers = Stream.of(LockRequest.of(name), LockRequest.of(name).unfair())
        .flatMap(request -> Stream.of(client.lock(request), client.lock(request)))
        .map(lock -> Background.start(() -> increment(lock, 25)))
        .toList();
    for (Background<Object> worker : workers) {
      worker.result().get();
    }
    assertEquals(100, unprotected);
  }

  @Test
  void onlyLockInterruptiblyYieldsToAnInterrupt() throws Exception {
    DistributedLock lock = client.lock(name);
    lock.lock();
    Background<Boolean> stubborn = Background.start(() -> {
      lock.lock();
      lock.unlock();
      return Thread.interrupted();
    });
    Background<Object> yielding = Background.start(() -> {
      lock.lockInterruptibly();
      return null;
    });
    awaitWaiters(2);
    stubborn.thread().interrupt();
    yielding.thread().interrupt();
    assertFails(InterruptedException.class, yielding.result());
    lock.unlock();
    assertTrue(stubborn.result().get());
  }

  @Test
  void aLossIsNeverReenteredAndEachUnlockStillCounts() throws Exception {
    DistributedLock lock = client.lock(name);
    lock.lock();
    lock.lock();
    Lease first = lock.lease();
    client.revoke(name, 0);
    first.onLost().get();

    assertThrows(LockLostException.class, lock::lock);
    assertThrows(LockLostException.class, lock::tryLock);
    assertThrows(LockLostException.class, lock::unlock);
    assertThrows(LockLostException.class, lock::unlock);
    assertEquals(0, lock.getHoldCount());
    lock.lock();
    assertTrue(lock.lease().token() > first.token());
  }

  @Test
  void aWriterDowngradesAndAReaderCannotUpgrade() throws Exception {
    DistributedReadWriteLock lock = client.readWriteLock(name);
    lock.writeLock().lock();
    long token = lock.writeLock().lease().token();
    lock.readLock().lock();
    assertFalse(isFree(lock.readLock()));

    lock.writeLock().unlock();
    assertEquals(token, lock.readLock().lease().token());
    assertTrue(isFree(lock.readLock()));
    assertFalse(isFree(lock.writeLock()));
    assertFalse(lock.writeLock().tryLock());
    assertThrows(IllegalMonitorStateException.class, lock.writeLock()::lock);
    assertThrows(IllegalMonitorStateException.class, lock.writeLock()::unlock);

    lock.readLock().unlock();
    assertTrue(isFree(lock.writeLock()));
  }

  @Test
  void aHoldThatCannotBeDowngradedStaysExclusive() throws Exception {
    DistributedLock unfair = client.lock(LockRequest.of(name).unfair());
    DistributedLock read = client.readWriteLock(name).readLock();
    unfair.lock();
    read.lock();
    unfair.unlock();
    assertTrue(read.lease().isHeld());
    assertFalse(isFree(read));
    read.unlock();
    assertTrue(isFree(unfair));
  }

  @Test
  void refusesRequestsThatAreNotPlainLocks() {
    assertThrows(InvalidRequestException.class, () -> client.lock(LockRequest.of(name).permits(2)));
    assertThrows(InvalidRequestException.class, () -> client.lock(LockRequest.of(name).shared()));
    assertThrows(InvalidRequestException.class, () -> client.lock(LockRequest.ofAll(List.of("a", "b"))));
  }

  private Object increment(Lock lock, int times) throws InterruptedException {
    for (int i = 0; i < times; i++) {
      lock.lock();
      int read = unprotected;
      Thread.sleep(1);
      unprotected = read + 1;
      lock.unlock();
    }
    return null;
  }

  private static boolean isFree(Lock lock) throws Exception {
    return elsewhere(() -> {
      boolean free = lock.tryLock();
      if (free) {
        lock.unlock();
      }
      return free;
    });
  }
}
