package com.github.lockbroker.transport;

import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Runs what may block: users' callbacks, name look-ups and file reads. No task waits behind a blocked
 * one, as it would in a fixed pool. Threads are called up one at a time, so a burst of thousands of
 * quick tasks does not start a thread for each, as it would in a cached pool. It is thread-safe.
 */
public final class Workers implements Executor {
  /** Serves every client. Its threads end when they have been idle for a minute. */
  public static final Workers SHARED = new Workers();

  private final Executor threads = Executors.newCachedThreadPool(new DefaultThreadFactory("lockbroker-worker", true));
  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean calledUp = new AtomicBoolean();

  private Workers() {}

  @Override
  public void execute(Runnable task) {
    tasks.add(task);
    callUp();
  }

  private void callUp() {
    if (calledUp.compareAndSet(false, true)) {
      try {
        threads.execute(this::work);
      } catch (OutOfMemoryError noThread) {
        calledUp.set(false); // So that the next task tries again.
        throw noThread;
      }
    }
  }

  private void work() {
    calledUp.set(false);
    for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
      if (!tasks.isEmpty()) {
        callUp();
      }
      Thread.interrupted(); // One callback's interrupt is not the next one's.
      task.run();
    }
  }
}
