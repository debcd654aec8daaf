package com.github.lockbroker;

import java.util.concurrent.Executor;
import java.util.function.IntConsumer;

/** Passes the latest queue position to a user's listener, on one worker at a time. */
final class PositionReporter {
  private static final int NONE = -1;

  private final IntConsumer listener;
  private final Executor workers;
  private int unreported = NONE;
  private boolean running;

  PositionReporter(IntConsumer listener, Executor workers) {
    this.workers = workers;
    this.listener = listener;
  }

  synchronized void report(int position) {
    unreported = position;
    if (!running) {
      next();
    }
  }

  private synchronized void next() {
    int position = unreported;
    unreported = NONE;
    running = position != NONE;
    if (running) {
      workers.execute(() -> {
        try {
          listener.accept(position);
        } finally {
          next();
        }
      });
    }
  }
}
