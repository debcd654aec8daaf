package com.github.lockbroker;

import com.github.lockbroker.v1.AcquireRequest;
import com.github.lockbroker.v1.Mode;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReadWriteLock;

/**
 * A shared and an exclusive {@link DistributedLock} on one name. A writer may also take the read lock,
 * and by then unlocking the write lock it downgrades with no gap. A reader cannot take the write lock:
 * a try returns false, and the other ways throw IllegalMonitorStateException rather than deadlock.
 */
public final class DistributedReadWriteLock implements ReadWriteLock {
  /** What one thread has of one name. Only that thread touches it. */
  static final class Hold {
    private final Lease lease;
    private final int[] counts = new int[2];

    private Hold(Lease lease) {
      this.lease = lease;
    }
  }

  private interface Acquisition<E extends Exception> {
    Lease acquire() throws E;
  }

  private static final int READ = 0;
  private static final int WRITE = 1;

  private final LockClient client;
  private final Map<Map.Entry<Thread, String>, Hold> holds;
  private final String name;
  private final Side readLock;
  private final Side writeLock;

  DistributedReadWriteLock(LockClient client, Map<Map.Entry<Thread, String>, Hold> holds, LockRequest request) {
    AcquireRequest message = request.message();
    if (message.getNamesCount() > 0 || message.getPermits() > 0 || message.hasCampaign() || message.hasWait()
        || message.getMode() == Mode.MODE_SHARED) {
      throw Failure.invalid("a re-entrant lock takes one name, and no permits, campaign, wait or mode").toException();
    }
    this.client = client;
    this.holds = holds;
    name = request.name();
    readLock = new Side(READ, request.shared());
    writeLock = new Side(WRITE, request);
  }

  @Override
  public DistributedLock readLock() {
    return readLock;
  }

  @Override
  public DistributedLock writeLock() {
    return writeLock;
  }

  /** It is no record, as on Java 17 comparing those keeps their class loader alive. */
  private Map.Entry<Thread, String> holder() {
    return Map.entry(Thread.currentThread(), name);
  }

  private final class Side implements DistributedLock {
    private final int side;
    private final LockRequest request;

    Side(int side, LockRequest request) {
      this.side = side;
      this.request = request;
    }

    @Override
    public void lock() {
      enter(() -> client.acquireUninterruptibly(request));
    }

    @Override
    public void lockInterruptibly() throws InterruptedException {
      LockClient.checkInterrupt();
      enter(() -> client.acquire(request, true));
    }

    @Override
    public boolean tryLock() {
      return tryEnter(() -> client.acquireUninterruptibly(request.waitAtMost(Duration.ZERO)));
    }

    @Override
    public boolean tryLock(long time, TimeUnit unit) throws InterruptedException {
      LockClient.checkInterrupt();
      Duration wait = Duration.ofNanos(Math.max(unit.toNanos(time), 0));
      return tryEnter(() -> client.acquire(request.waitAtMost(wait), true));
    }

    @Override
    public void unlock() {
      Hold hold = ownHold();
      hold.counts[side]--;
      if (hold.counts[READ] == 0 && hold.counts[WRITE] == 0) {
        holds.remove(holder());
        hold.lease.close();
      } else if (side == WRITE && hold.counts[WRITE] == 0 && hold.lease.canDowngrade()) {
        hold.lease.startDowngrade().awaitUninterruptibly();
      } else {
        hold.lease.ensureHeld(); // A hold that cannot be downgraded stays exclusive, which covers reading.
      }
    }

    @Override
    public Lease lease() {
      return ownHold().lease;
    }

    @Override
    public int getHoldCount() {
      Hold hold = holds.get(holder());
      return hold == null ? 0 : hold.counts[side];
    }

    @Override
    public Condition newCondition() {
      throw new UnsupportedOperationException("a distributed lock has no conditions");
    }

    private <E extends Exception> boolean tryEnter(Acquisition<E> acquisition) throws E {
      if (isUpgrade(holds.get(holder()))) {
        return false;
      }
      try {
        enter(acquisition);
        return true;
      } catch (DeadlockException deadlock) { // A caller of tryLock is ready to back off, and not for an exception.
        client.log().warn("deadlocks", () -> "tryLock gave up early: " + deadlock.getMessage());
        return false;
      } catch (LockBusyException busy) {
        return false;
      }
    }

    private <E extends Exception> void enter(Acquisition<E> acquisition) throws E {
      var holder = holder();
      Hold hold = holds.get(holder);
      if (hold == null) {
        hold = new Hold(acquisition.acquire());
        holds.put(holder, hold);
      } else if (isUpgrade(hold)) {
        throw new IllegalMonitorStateException("a reader of " + Text.quote(name) + " cannot take its write lock");
      } else {
        hold.lease.ensureHeld();
      }
      hold.counts[side]++;
    }

    private boolean isUpgrade(Hold hold) {
      return side == WRITE && hold != null && hold.counts[WRITE] == 0;
    }

    private Hold ownHold() {
      Hold hold = holds.get(holder());
      if (hold == null || hold.counts[side] == 0) {
        throw new IllegalMonitorStateException("this thread has not locked " + Text.quote(name));
      }
      return hold;
    }
  }
}
