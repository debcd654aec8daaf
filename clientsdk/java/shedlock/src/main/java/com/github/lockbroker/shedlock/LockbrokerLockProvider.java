package com.github.lockbroker.shedlock;

import com.github.lockbroker.LeaseHandle;
import com.github.lockbroker.LockBusyException;
import com.github.lockbroker.LockClient;
import com.github.lockbroker.LockRequest;
import com.github.lockbroker.LockbrokerException;
import java.util.Objects;
import java.util.Optional;
import net.javacrumbs.shedlock.core.ExtensibleLockProvider;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.SimpleLock;

/**
 * Keeps ShedLock's locks in lockbroker. A lock lasts for lockAtMostFor whatever becomes of the application, and for
 * lockAtLeastFor however soon it is unlocked. No host's wall clock decides either.
 */
public final class LockbrokerLockProvider implements ExtensibleLockProvider {
  private final LockClient client;
  private final String prefix;

  /** Uses ShedLock's names as they are. */
  public LockbrokerLockProvider(LockClient client) {
    this(client, "");
  }

  /** Puts a prefix such as "billing/" before each name, which keeps applications that share brokers apart. */
  public LockbrokerLockProvider(LockClient client, String prefix) {
    this.client = Objects.requireNonNull(client);
    this.prefix = Objects.requireNonNull(prefix);
  }

  /**
   * Tries once, and is empty only if the lock is busy.
   *
   * @throws LockException for any other failure, which is its cause
   */
  @Override
  public Optional<SimpleLock> lock(LockConfiguration configuration) {
    String name = prefix + configuration.getName();
    try {
      LeaseHandle handle = client.tryAcquireLease(
          LockRequest.of(name).ttl(configuration.getLockAtMostFor()).minHold(configuration.getLockAtLeastFor()));
      return Optional.of(new JobLock(configuration, handle));
    } catch (LockBusyException busy) {
      return Optional.empty();
    } catch (LockbrokerException | InterruptedException e) {
      throw JobLock.failure("take", configuration, e);
    }
  }
}
