package com.github.lockbroker;

import com.github.lockbroker.v1.HeldLock;
import com.github.lockbroker.v1.Scope;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/**
 * What each thread holds through one client, which its waits tell the brokers so that they can find deadlocks. It is
 * thread-safe. A ThreadLocal would keep the class loader alive in the application's pools.
 */
final class Scopes {
  /** The API's limit. To leave a hold out can only hide a deadlock. */
  private static final int MAX_HOLDS = 64;
  /** A request with its scope is no larger than the largest without one. */
  private static final int MAX_REQUEST_BYTES = 32 << 10;
  private static final int FRAMING_BYTES = 3;

  /** A certain hold lasts until its own thread ends it. Any thread may end another one. */
  private record Hold(Lease lease, boolean certain) {}

  /** The holds of one wait, latest first. Those that count are known to last for as long as it does. */
  record Held(List<Lease> counting, List<Lease> all, int room) {
    static final Held NOTHING = new Held(List.of(), List.of(), 0);

    /** Returns those that are still held, if any are. */
    Optional<Scope> toProto() {
      return toProto(counting, true).or(() -> toProto(all, false));
    }

    private Optional<Scope> toProto(List<Lease> leases, boolean blocked) {
      if (leases.isEmpty()) {
        return Optional.empty();
      }
      Scope.Builder scope = Scope.newBuilder().setBlocked(blocked);
      int left = room;
      for (Lease lease : leases) {
        int count = lease.isHeld() ? lease.names().size() : 0;
        for (int i = 0; i < count && scope.getHoldsCount() < MAX_HOLDS; i++) {
          HeldLock hold =
              HeldLock.newBuilder().setName(lease.names().get(i)).setFencingToken(lease.tokens().get(i)).build();
          left -= hold.getSerializedSize() + FRAMING_BYTES;
          if (left >= 0) {
            scope.addHolds(hold);
          }
        }
      }
      return scope.getHoldsCount() == 0 ? Optional.empty() : Optional.of(scope.build());
    }
  }

  /** No list is changed once it is here. */
  private final Map<Thread, List<Hold>> byThread = new ConcurrentHashMap<>();

  /** Counts a lease as this thread's until it ends. It is tied if only this thread will release it. */
  Lease add(Lease lease, boolean tied) {
    Thread thread = Thread.currentThread();
    Hold hold = new Hold(lease, tied && !lease.driver().hasMaxHold()); // That ends a hold, and so a deadlock.
    byThread.merge(thread, List.of(hold), (holds, added) -> with(holds, hold));
    lease.driver().done.thenRun(() -> byThread.computeIfPresent(thread, (key, holds) -> without(holds, hold)));
    return lease;
  }

  /** Returns the scope of a complete request that this thread makes, and perhaps blocks for. */
  Held of(LockRequest request, boolean blocking) {
    List<Hold> holds = byThread.get(Thread.currentThread());
    if (holds == null || request.isTry()) {
      return Held.NOTHING;
    }
    List<Lease> counting = new ArrayList<>();
    List<Lease> all = new ArrayList<>(holds.size());
    for (Hold hold : holds) {
      all.add(hold.lease);
      if (request.failsOnDeadlock() || blocking && hold.certain) {
        counting.add(hold.lease);
      }
    }
    return new Held(counting, all, MAX_REQUEST_BYTES - request.message().getSerializedSize());
  }

  /** Past the limit it forgets the oldest hold, but a certain one only if all are. */
  private static List<Hold> with(List<Hold> holds, Hold latest) {
    List<Hold> next = new ArrayList<>(holds.size() + 1);
    next.add(latest);
    next.addAll(holds);
    if (next.size() > MAX_HOLDS) {
      int oldest = MAX_HOLDS;
      while (oldest >= 0 && next.get(oldest).certain) {
        oldest--;
      }
      next.remove(oldest < 0 ? MAX_HOLDS : oldest);
    }
    return next;
  }

  private static List<Hold> without(List<Hold> holds, Hold ended) {
    List<Hold> next = new ArrayList<>(holds);
    next.removeIf(hold -> hold == ended);
    return next.isEmpty() ? null : next;
  }
}
