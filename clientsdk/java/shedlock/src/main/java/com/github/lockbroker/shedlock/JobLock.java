package com.github.lockbroker.shedlock;

import com.github.lockbroker.LeaseHandle;
import com.github.lockbroker.LockLostException;
import com.github.lockbroker.LockbrokerException;
import java.lang.System.Logger.Level;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import net.javacrumbs.shedlock.core.AbstractSimpleLock;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.SimpleLock;
import net.javacrumbs.shedlock.support.LockException;

/** A held lock, until it is unlocked or extended into another. */
final class JobLock extends AbstractSimpleLock {
  private static final System.Logger LOGGER = System.getLogger(JobLock.class.getPackageName());

  private final LeaseHandle handle;
  // By System.nanoTime: until when the brokers keep the lock after a release, and until when it must be kept.
  private final long minHoldEnd;
  private final long keepUntil;

  JobLock(LockConfiguration granted, LeaseHandle handle) {
    super(granted);
    this.handle = handle;
    minHoldEnd = endOfLeast(granted);
    keepUntil = minHoldEnd;
  }

  private JobLock(LockConfiguration extension, JobLock before) {
    super(extension);
    handle = before.handle;
    minHoldEnd = before.minHoldEnd;
    keepUntil = endOfLeast(extension);
  }

  static LockException failure(String verb, LockConfiguration lock, Exception cause) {
    if (cause instanceof InterruptedException) {
      Thread.currentThread().interrupt();
    }
    return new LockException("could not %s %s with a ttl (lockAtMostFor) of %s: %s"
        .formatted(verb, lock.getName(), lock.getLockAtMostFor(), cause), cause);
  }

  @Override
  protected Optional<SimpleLock> doExtend(LockConfiguration extension) {
    try {
      handle.renew(extension.getLockAtMostFor());
      return Optional.of(new JobLock(extension, this));
    } catch (LockLostException lost) {
      return Optional.empty();
    } catch (LockbrokerException | InterruptedException e) {
      throw failure("extend", extension, e);
    }
  }

  @Override
  protected void doUnlock() {
    long left = keepUntil - System.nanoTime();
    if (left > 0 && keepUntil - minHoldEnd > 0) { // A minimum hold cannot be changed, so the release waits.
      CompletableFuture.delayedExecutor(left, TimeUnit.NANOSECONDS).execute(handle::releaseAsync);
      return;
    }
    try {
      if (!handle.release()) {
        LOGGER.log(Level.WARNING, "{0} outlasted its lockAtMostFor or was revoked, so it may have run twice at once",
            lockConfiguration.getName());
      }
    } catch (LockbrokerException e) { // To throw would hide what the job returned or threw.
      LOGGER.log(Level.WARNING, "{0} may stay locked until its lockAtMostFor is over: {1}",
          lockConfiguration.getName(), e.getMessage());
    }
  }

  private static long endOfLeast(LockConfiguration configuration) {
    return System.nanoTime() + configuration.getLockAtLeastFor().toNanos();
  }
}
