package com.github.lockbroker.transport;

import io.netty.channel.EventLoop;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;

/**
 * A client's one thread, for its sockets, timers and leases. It never blocks or runs users' code. It can be
 * started again after a stop.
 */
public final class Loop {
  private final Clock clock;
  private final Workers workers;
  private volatile EventLoop thread;

  /** Starts no thread yet. */
  public Loop(Clock clock, Workers workers) {
    this.clock = clock;
    this.workers = workers;
  }

  /** Reads the clock. Any thread may. */
  public long now() {
    return clock.now();
  }

  /** Returns the threads for what the loop must not do. */
  public Workers workers() {
    return workers;
  }

  /** Starts a thread, which runs no task until the one before it has ended. */
  public void start() {
    EventLoop next =
        new MultiThreadIoEventLoopGroup(1, new DefaultThreadFactory("lockbroker-io", true), NioIoHandler.newFactory())
            .next();
    if (thread != null) {
      next.execute(thread.terminationFuture()::awaitUninterruptibly);
    }
    thread = next;
  }

  /** Queues a task, from any thread. It returns false, and drops the task, if there is no thread. */
  public boolean post(Runnable task) {
    try {
      if (thread != null) {
        thread.execute(task);
        return true;
      }
    } catch (RejectedExecutionException ignored) {
      // It has stopped.
    }
    return false;
  }

  /** Runs a task after so many nanoseconds, which do not count a suspend. */
  public Future<?> after(long delay, Runnable task) {
    return thread.schedule(task, delay, TimeUnit.NANOSECONDS);
  }

  /** Drops the timers, and ends the thread once it has been idle for long enough that gRPC has wound up. */
  public void stop() {
    thread.shutdownGracefully(100, 5000, TimeUnit.MILLISECONDS);
  }

  EventLoop thread() {
    return thread;
  }
}
