package com.github.lockbroker.shedlock;

import static java.time.Duration.ZERO;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.github.lockbroker.BrokerUnavailableException;
import com.github.lockbroker.LockClient;
import com.github.lockbroker.testing.DevBroker;
import com.github.lockbroker.testing.DevBrokerExtension;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.core.SimpleLock;
import net.javacrumbs.shedlock.support.LockException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;

@Timeout(60)
@ExtendWith(DevBrokerExtension.class)
class LockbrokerLockProviderTest {
  private static final Duration HOUR = ofHours(1);

  private LockClient client;
  private LockProvider provider;

  @BeforeEach
  void connect(LockClient own) throws InterruptedException {
    client = own;
    client.ensureHealthy();
    provider = new LockbrokerLockProvider(client, "app/");
  }

  @Test
  void excludesUntilUnlockedEvenByAnInterruptedThread() throws Exception {
    SimpleLock lock = lock(HOUR, ZERO).orElseThrow();
    assertEquals(1, client.inspect("app/job").getHolderCount());
    assertTrue(lock(HOUR, ZERO).isEmpty());
    Thread.currentThread().interrupt();
    lock.unlock();
    assertTrue(Thread.interrupted());
    assertTrue(lock(HOUR, ZERO).isPresent());
  }

  @Test
  void staysTakenForTheLeast() throws Exception {
    long start = System.nanoTime();
    lock(HOUR, ofMillis(700)).orElseThrow().unlock();
    assertFreedNoSoonerThan(700, start);
  }

  @Test
  void anExtensionOutlastsTheFirstMost() throws Exception {
    SimpleLock lock = lock(ofMillis(2000), ZERO).orElseThrow();
    long start = System.nanoTime();
    lock.extend(ofMillis(3000), ZERO).orElseThrow();
    assertFreedNoSoonerThan(3000, start);
  }

  @Test
  void anExtensionHasItsOwnLeast() throws Exception {
    SimpleLock lock = lock(HOUR, ofMillis(100)).orElseThrow();
    long start = System.nanoTime();
    lock.extend(HOUR, ofMillis(700)).orElseThrow().unlock();
    assertFreedNoSoonerThan(700, start);
  }

  @Test
  void aLapsedLockIsNeitherExtendedNorFreedUnderItsNextHolder() throws Exception {
    SimpleLock first = lock(ofMillis(250), ZERO).orElseThrow();
    SimpleLock second = awaitLock(ofMillis(250));
    awaitLock(HOUR);
    first.unlock();
    assertTrue(second.extend(HOUR, ZERO).isEmpty());
    assertTrue(lock(HOUR, ZERO).isEmpty());
  }

  @Test
  void aFailureIsNotTakenForBusy(DevBroker broker) {
    LockException tooLong = assertThrows(LockException.class, () -> lock(Duration.ofDays(7), ZERO));
    assertTrue(tooLong.getMessage().contains("--max-ttl"), tooLong.getMessage());
    broker.close();
    assertInstanceOf(BrokerUnavailableException.class,
        assertThrows(LockException.class, () -> lock(HOUR, ZERO)).getCause());
  }

  private Optional<SimpleLock> lock(Duration most, Duration least) {
    return provider.lock(new LockConfiguration(Instant.now(), "job", most, least));
  }

  private SimpleLock awaitLock(Duration most) throws InterruptedException {
    while (true) {
      Optional<SimpleLock> lock = lock(most, ZERO);
      if (lock.isPresent()) {
        return lock.get();
      }
      Thread.sleep(20);
    }
  }

  private void assertFreedNoSoonerThan(long millis, long start) throws InterruptedException {
    awaitLock(HOUR);
    assertTrue(System.nanoTime() - start >= ofMillis(millis).toNanos());
  }
}
