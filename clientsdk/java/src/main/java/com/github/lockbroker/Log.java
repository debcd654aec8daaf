package com.github.lockbroker;

import java.lang.System.Logger.Level;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/** A client's warnings. Of a burst on one topic, only the first and a count are written. It is thread-safe. */
final class Log {
  static final System.Logger LOGGER = System.getLogger(Log.class.getPackageName());

  /** The topics that have had a line since the last flush, and how many were held back. */
  private final Map<String, Integer> heldBack = new HashMap<>();
  private final Executor workers;

  Log(Executor workers) {
    this.workers = workers;
  }

  /** The topic is a plural, as in "lost locks: 12 more". */
  synchronized void warn(String topic, Supplier<String> message) {
    if (heldBack.merge(topic, 0, (count, none) -> count + 1) == 0) {
      write(message.get());
    }
  }

  /** Ends the bursts. */
  synchronized void flush() {
    heldBack.forEach((topic, count) -> {
      if (count > 0) {
        write(topic + ": " + count + " more");
      }
    });
    heldBack.clear();
  }

  /** A handler is the application's code, and may block. */
  private void write(String line) {
    workers.execute(() -> LOGGER.log(Level.WARNING, Text.escapeControls(line)));
  }
}
