package com.github.lockbroker;

import com.github.lockbroker.v1.Granted;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * A held lock. It renews itself, and moves to another broker if its own fails. If it cannot be kept
 * it is lost before anyone else is granted the lock, and is never taken again. It belongs to no
 * thread, and must be closed.
 */
public final class Lease implements AutoCloseable {
  private final LeaseDriver driver;
  private final List<String> names;
  private final Granted grant;

  Lease(LeaseDriver driver, List<String> names, Granted grant) {
    this.driver = driver;
    this.names = names;
    this.grant = grant;
  }

  /** Returns the lock's name, or the first of several. */
  public String name() {
    return names.get(0);
  }

  /**
   * Returns the fencing token. Pass it to whatever the lock protects, and have that refuse tokens
   * below the highest that it has seen. With several names it is the first one's.
   */
  public long token() {
    return grant.getFencingToken();
  }

  /** Returns a token for each name, in the order of the request. */
  public List<Long> tokens() {
    return grant.getFencingTokensCount() > 0 ? grant.getFencingTokensList() : List.of(token());
  }

  /** Says whether the lock is held now. It reads the clock, so it is right after a pause. False is final. */
  public boolean isHeld() {
    return driver.remaining() > 0;
  }

  /** Throws {@link LockLostException} if the lock was lost, or {@link LeaseReleasedException} if released. */
  public void ensureHeld() {
    driver.ensureHeld();
  }

  /** Returns how long the lock is promised for if no renewal comes, or zero if it is not held. */
  public Duration remaining() {
    return Duration.ofNanos(driver.remaining());
  }

  /**
   * Returns a new future that completes, on a worker thread, when the lock is lost or the client is
   * closed under it. After a plain release it never completes.
   */
  public CompletableFuture<LockLostException> onLost() {
    return driver.lost.thenApplyAsync(loss -> (LockLostException) loss.toException(), driver.workers);
  }

  /**
   * Turns an exclusive hold into a shared one, with no gap and the same token. Stop writing first.
   * After an interrupt the downgrade still goes ahead.
   *
   * @throws InvalidRequestException unless the lock is fair, exclusive and outside shared directories
   */
  public void downgrade() throws InterruptedException {
    startDowngrade().await();
  }

  /** Does what {@link #downgrade} does, without blocking. */
  public CompletableFuture<Void> downgradeAsync() {
    try {
      return startDowngrade().toFuture();
    } catch (LockbrokerException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  /**
   * Gives the lock up, and waits until a broker confirms that it is free or handed on. Call it after a
   * loss too: that passes a revoked lock on sooner. It may be repeated, and ignores interrupts.
   *
   * @throws LockLostException if the lock did not last until now
   * @throws BrokerUnavailableException if nothing confirms it by the deadline, for which it waits 2 s at least and
   *     20 s at most; the client goes on trying until the lock frees by itself
   */
  public void release() {
    driver.release();
    driver.released.awaitUninterruptibly();
  }

  /** Does what {@link #release} does, without blocking. */
  public CompletableFuture<Void> releaseAsync() {
    driver.release();
    return driver.released.toFuture();
  }

  /**
   * Releases the lock. A release that no broker confirms is no error here: the work was protected.
   *
   * @throws LockLostException if the lock did not last until now
   */
  @Override
  public void close() {
    try {
      release();
    } catch (BrokerUnavailableException ignored) {
      // The lock frees by itself.
    }
  }

  @Override
  public String toString() {
    return "Lease[" + name() + ", token " + token() + "]";
  }

  List<String> names() {
    return names;
  }

  LeaseDriver driver() {
    return driver;
  }

  boolean canDowngrade() {
    return grant.getCanDowngrade();
  }

  Result<Void> startDowngrade() {
    driver.downgrade();
    return driver.downgraded;
  }
}
