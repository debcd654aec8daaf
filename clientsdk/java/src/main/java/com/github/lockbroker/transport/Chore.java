package com.github.lockbroker.transport;

import java.util.function.Supplier;

/** Blocking work that is done now and then on a worker, never twice at once. It is started on the loop. */
final class Chore {
  private final Loop loop;
  private final Supplier<Runnable> work;
  private volatile boolean running;
  private long doneAt = Long.MIN_VALUE;

  /** The work returns what is then to be done on the loop. */
  Chore(Loop loop, Supplier<Runnable> work) {
    this.loop = loop;
    this.work = work;
  }

  boolean isRunning() {
    return running;
  }

  void runIfOlderThan(long age) {
    if (running || doneAt > loop.now() - age) {
      return;
    }
    running = true;
    loop.workers().execute(() -> {
      Runnable rest = work.get();
      boolean posted = loop.post(() -> {
        running = false;
        doneAt = loop.now();
        rest.run();
      });
      if (!posted) {
        running = false;
      }
    });
  }
}
