package com.github.lockbroker;

import com.github.lockbroker.protocol.Time;
import java.lang.System.Logger.Level;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Campaigns and leads, again and again, until it is closed. See {@link LockClient#lead}. */
public final class LeaderRunner implements AutoCloseable {
  private static final long MIN_PAUSE = 100 * Time.MILLISECOND;
  private static final long MAX_PAUSE = 5 * Time.SECOND;
  private static final Set<ErrorKind> FINAL =
      Set.of(ErrorKind.INVALID, ErrorKind.DENIED, ErrorKind.MISMATCH, ErrorKind.CLOSED);
  private static final String CANCELLED = "its runner was closed";

  private final Supplier<LeaseDriver> campaign;
  private final String name;
  private final LockedTask<?> started;
  private final Consumer<Throwable> stopped;
  private final Scopes scopes;
  private final Result<Void> ended;
  private volatile boolean closed;
  private LeaseDriver current;
  private volatile Thread thread;

  LeaderRunner(Supplier<LeaseDriver> campaign, String name, LockedTask<?> started, Consumer<Throwable> stopped,
      Session session) {
    this.campaign = campaign;
    this.name = Text.quote(name);
    this.started = Objects.requireNonNull(started);
    this.stopped = Objects.requireNonNull(stopped);
    scopes = session.scopes;
    ended = new Result<>(session.loop.workers());
    session.loop.workers().execute(this::run);
  }

  /**
   * Returns a new future that completes when the runner has ended. It fails if that was not by {@link #close}: the
   * request is invalid, denied or of another kind, or the client was closed.
   */
  public CompletableFuture<Void> onEnd() {
    return ended.toFuture();
  }

  /** Steps down or withdraws, and waits for that unless a callback is the caller. It ignores interrupts. */
  @Override
  public void close() {
    synchronized (this) {
      closed = true;
      notifyAll();
      if (current != null) {
        current.stop(CANCELLED);
      }
    }
    if (Thread.currentThread() != thread) {
      ended.awaitFailure();
    }
  }

  private void run() {
    thread = Thread.currentThread();
    Failure failure = null;
    for (long pause = MIN_PAUSE; failure == null && !closed; pause = Math.min(2 * pause, MAX_PAUSE)) {
      long start = System.nanoTime();
      failure = campaignOnce();
      if (System.nanoTime() - start > MAX_PAUSE) {
        pause = MIN_PAUSE;
      }
      if (failure == null) {
        sleep(ThreadLocalRandom.current().nextLong(pause / 2, pause));
      }
    }
    thread = null;
    if (failure == null) {
      ended.succeed(null);
    } else {
      ended.fail(failure);
    }
  }

  /** Returns the failure that ends the runner, if there is one. */
  private Failure campaignOnce() {
    LeaseDriver driver = campaign.get();
    synchronized (this) {
      current = driver;
      if (closed) {
        driver.stop(CANCELLED);
      }
    }
    Failure refusal = driver.acquired.awaitFailure();
    if (refusal == null && !closed) {
      lead(driver.acquired.awaitUninterruptibly());
    }
    driver.release();
    driver.released.awaitFailure();
    if (refusal == null || closed || refusal.kind() == ErrorKind.BUSY) {
      return null;
    }
    boolean isFinal = FINAL.contains(refusal.kind());
    if (refusal.kind() != ErrorKind.CLOSED) {
      warn("the campaign for " + name + (isFinal ? " has ended: " : " goes on: ") + refusal.message(), null);
    }
    return isFinal ? refusal : null;
  }

  private synchronized void sleep(long nanos) {
    try {
      if (!closed) {
        TimeUnit.NANOSECONDS.timedWait(this, nanos);
      }
    } catch (InterruptedException ignored) {
      // A callback left it behind. Only close ends the runner.
    }
  }

  private void lead(Lease lease) {
    LeaseDriver driver = lease.driver();
    Throwable cause = null;
    try {
      Guard.run(scopes.add(lease, true), started);
      CompletableFuture.anyOf(driver.lost, driver.done).join();
      lease.ensureHeld();
    } catch (Throwable thrown) {
      cause = thrown;
      if (lease.isHeld()) {
        warn("the leader of " + name + " failed, and steps down", thrown);
        driver.stop("the leader's work failed");
      } else if (closed) {
        cause = new CancellationException(CANCELLED);
      }
    }
    try {
      stopped.accept(cause);
    } catch (Throwable thrown) {
      warn("the leader of " + name + " failed as it stopped", thrown);
    }
  }

  private static void warn(String message, Throwable thrown) {
    Log.LOGGER.log(Level.WARNING, Text.escapeControls(message), thrown);
  }
}
