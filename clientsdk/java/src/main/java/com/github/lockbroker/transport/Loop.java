package com.github.lockbroker.transport;

import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;

/** A client's one thread, for its sockets, timers and leases. It never blocks or runs users' code. */
public final class Loop {
  private static final long EPOCH = System.nanoTime();

  private final EventLoopGroup group =
      new MultiThreadIoEventLoopGroup(1, new DefaultThreadFactory("lockbroker-io", true), NioIoHandler.newFactory());
  private final EventLoop thread = group.next();

  /** Reads the monotonic clock, in nanoseconds from zero. Any thread may. */
  public static long now() {
    return System.nanoTime() - EPOCH;
  }

  /** Queues a task, from any thread. It returns false, and drops the task, once the loop has stopped. */
  public boolean post(Runnable task) {
    try {
      thread.execute(task);
      return true;
    } catch (RejectedExecutionException stopped) {
      return false;
    }
  }

  /** Runs a task after so many nanoseconds. */
  public Future<?> after(long delay, Runnable task) {
    return thread.schedule(task, delay, TimeUnit.NANOSECONDS);
  }

  /** Ends the thread, once it has been idle for long enough that gRPC has wound up. */
  public void stop() {
    group.shutdownGracefully(100, 5000, TimeUnit.MILLISECONDS);
  }

  EventLoopGroup group() {
    return group;
  }
}
