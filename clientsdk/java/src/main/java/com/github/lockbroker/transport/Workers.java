package com.github.lockbroker.transport;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Runs what may block: users' callbacks, name look-ups and file reads. No task waits behind a blocked
 * one, as it would in a fixed pool. Threads are called up one at a time, so a burst of thousands of
 * quick tasks does not start a thread for each, as it would in a cached pool. It is thread-safe.
 */
public final class Workers implements Executor {
  private static final long IDLE_SECONDS = 2;

  private final Executor threads = new ThreadPoolExecutor(
      0, Integer.MAX_VALUE, IDLE_SECONDS, TimeUnit.SECONDS, new SynchronousQueue<>(), this::newThread);
  /** Callbacks see the classes of the application that made the client. */
  private final ClassLoader application = Thread.currentThread().getContextClassLoader();
  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean calledUp = new AtomicBoolean();

  @Override
  public void execute(Runnable task) {
    tasks.add(task);
    callUp();
  }

  private Thread newThread(Runnable work) {
    Thread thread = new Thread(null, work, "lockbroker-worker", 0, false);
    thread.setDaemon(true);
    thread.setContextClassLoader(application);
    return thread;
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
