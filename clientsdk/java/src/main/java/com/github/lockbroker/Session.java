package com.github.lockbroker;

import com.github.lockbroker.transport.Address;
import com.github.lockbroker.transport.Brokers;
import com.github.lockbroker.transport.Credentials;
import com.github.lockbroker.transport.Loop;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** A client's loop, its brokers, and the work that is under way there. */
final class Session {
  /** A lease, query or watch. Its methods run on the loop, and it calls remove when it is over. */
  interface Work {
    void start();

    /** Winds up because the client is closing, perhaps before start, which then does not come. */
    void abandon();
  }

  final Loop loop = new Loop();
  final Brokers brokers;
  private final Set<Work> live = new HashSet<>();
  private final Result<Void> closed = new Result<>();
  /** Guarded by this, so that nothing is posted behind the closing. */
  private boolean closing;
  private boolean abandoning;
  private Failure unconfirmedRelease;

  Session(List<Address> addresses, Credentials credentials, Brokers.Resolver resolver) {
    brokers = new Brokers(loop, addresses, credentials, resolver, this::leasesDone);
  }

  /** Starts work, from any thread. It returns false if the client is closed. */
  synchronized boolean submit(Work work) {
    return !closing && loop.post(() -> {
      live.add(work);
      brokers.whenResolved(() -> {
        if (live.contains(work)) {
          work.start();
        }
      });
    });
  }

  void remove(Work work) {
    live.remove(work);
    stopIfIdle();
  }

  void reportUnconfirmedRelease(Failure failure) {
    unconfirmedRelease = failure;
  }

  /** Ends all work, from any thread. Only the first call reports a release that no broker confirmed. */
  void close() {
    boolean first;
    synchronized (this) {
      first = !closing;
      closing = true;
    }
    if (first) {
      loop.post(() -> {
        List.copyOf(live).forEach(Work::abandon);
        abandoning = true;
        stopIfIdle();
      });
    }
    Failure failure = closed.awaitFailure();
    if (first && failure != null) {
      throw failure.toException();
    }
  }

  private void stopIfIdle() {
    if (!abandoning || !live.isEmpty()) {
      return;
    }
    abandoning = false;
    brokers.close();
    loop.stop();
    if (unconfirmedRelease == null) {
      closed.succeed(null);
    } else {
      closed.fail(unconfirmedRelease);
    }
  }

  private CompletableFuture<?> leasesDone() {
    return CompletableFuture.allOf(live.stream()
        .filter(LeaseDriver.class::isInstance)
        .map(lease -> ((LeaseDriver) lease).done)
        .toArray(CompletableFuture<?>[]::new));
  }
}
