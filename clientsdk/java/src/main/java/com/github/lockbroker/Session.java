package com.github.lockbroker;

import com.github.lockbroker.protocol.Reasons;
import com.github.lockbroker.transport.Address;
import com.github.lockbroker.transport.Brokers;
import com.github.lockbroker.transport.Credentials;
import com.github.lockbroker.transport.Endpoint;
import com.github.lockbroker.transport.Loop;
import com.github.lockbroker.transport.Ranking;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * A client's loop, its brokers, and the work that is under way there. When it has been idle for a while it
 * sleeps, with no thread, socket or hook. So a client that is never closed leaves nothing behind.
 */
final class Session {
  static final int IDLE_SECONDS = 20;

  private static final int LOG_FLUSH_SECONDS = 5;
  /** How long a close or an exit waits for brokers to hear of it. */
  private static final long GRACE_SECONDS = 1;

  /** A lease, query or watch. Its methods run on the loop, perhaps before start. It calls remove when it is over. */
  interface Work {
    void start();

    /** Winds up because the client is closing. The future completes once close may return. */
    CompletableFuture<?> abandon();

    /** Prepares for the process's end. The future completes once that may come. */
    default CompletableFuture<?> exit() {
      return CompletableFuture.completedFuture(null);
    }
  }

  private enum State { ASLEEP, AWAKE, CLOSED }

  final Loop loop;
  final Brokers brokers;
  final Log log;
  final Scopes scopes = new Scopes();
  /** For calls that have no name. It spreads clients over the brokers. */
  final Ranking ownRanking = new Ranking(List.of(Long.toString(ThreadLocalRandom.current().nextLong())));
  private final int idleLimit;
  private final Set<Work> live = new HashSet<>();
  private Future<?> ticker;
  private long ticks;
  private boolean abandoned;

  // Guarded by this, so that nothing is posted behind a stop.
  private State state = State.ASLEEP;
  private int idleSeconds;
  private ExitHook exitHook;

  Session(Loop loop, List<Address> addresses, Credentials credentials, Brokers.Resolver resolver, int idleLimit) {
    this.loop = loop;
    this.idleLimit = idleLimit;
    brokers = new Brokers(loop, addresses, credentials, resolver, this::leasesDone);
    log = new Log(loop.workers());
  }

  /** Starts work, from any thread. It returns false if the client is closed. */
  synchronized boolean submit(Work work) {
    if (state == State.CLOSED) {
      return false;
    }
    if (state == State.ASLEEP) {
      wake();
    }
    idleSeconds = 0;
    return loop.post(() -> {
      live.add(work);
      brokers.whenStarted(() -> {
        if (live.contains(work)) {
          work.start();
        }
      });
    });
  }

  void remove(Work work) {
    if (live.remove(work) && abandoned && live.isEmpty()) {
      stop();
    }
  }

  /** Notes how a call to a broker has failed. Only some failures are the broker's. */
  void report(Endpoint broker, Failure failure) {
    if (!Reasons.isRetryable(failure.reason())) {
      brokers.worked(broker);
    } else if (brokers.failed(broker)) {
      log.warn("broker failures", () -> "broker " + broker + " failed, so its calls move on: " + failure.message());
    }
    if (failure.isOverload()) {
      log.warn("refusals for overload", () -> "broker " + broker + " is overloaded: " + failure.message());
    }
  }

  /** Ends all work, from any thread. A held lock outlasts this, until it is released or its promise ends. */
  void close() {
    State before;
    synchronized (this) {
      before = state;
      state = State.CLOSED;
    }
    if (before == State.AWAKE) {
      awaitOnLoop(() -> {
        CompletableFuture<?> told = tellAll(Work::abandon);
        abandoned = true;
        if (live.isEmpty()) {
          stop();
        }
        return told;
      });
    }
  }

  private void wake() {
    loop.start();
    state = State.AWAKE;
    exitHook = new ExitHook(() -> awaitOnLoop(() -> tellAll(Work::exit)));
    loop.post(() -> {
      brokers.start();
      scheduleTick();
    });
  }

  private void scheduleTick() {
    ticker = loop.after(TimeUnit.SECONDS.toNanos(1), this::tick);
  }

  private synchronized void tick() {
    if (++ticks % LOG_FLUSH_SECONDS == 0) {
      log.flush();
    }
    idleSeconds = live.isEmpty() ? idleSeconds + 1 : 0;
    if (state == State.AWAKE && idleSeconds > idleLimit) {
      state = State.ASLEEP;
      stop();
    } else {
      brokers.tick();
      scheduleTick();
    }
  }

  private synchronized void stop() {
    ticker.cancel(false);
    log.flush();
    brokers.stop();
    loop.stop();
    exitHook.remove();
  }

  private CompletableFuture<?> tellAll(Function<Work, CompletableFuture<?>> news) {
    return allOf(List.copyOf(live).stream().map(news));
  }

  private void awaitOnLoop(Supplier<CompletableFuture<?>> task) {
    CountDownLatch done = new CountDownLatch(1);
    try {
      if (loop.post(() -> task.get().thenRun(done::countDown))) {
        done.await(GRACE_SECONDS, TimeUnit.SECONDS);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private CompletableFuture<?> leasesDone() {
    return allOf(live.stream().filter(LeaseDriver.class::isInstance).map(lease -> ((LeaseDriver) lease).done));
  }

  private static CompletableFuture<?> allOf(Stream<? extends CompletableFuture<?>> futures) {
    return CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new));
  }
}
