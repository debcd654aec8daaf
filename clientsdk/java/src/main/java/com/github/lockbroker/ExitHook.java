package com.github.lockbroker;

/** Tells a client that the JVM is exiting. The application's threads run on beside it. */
final class ExitHook {
  private final Thread thread;

  /** Adds the hook, unless it is too late for that. */
  ExitHook(Runnable onExit) {
    thread = new Thread(null, onExit, "lockbroker-exit", 0, false);
    unlessExiting(() -> Runtime.getRuntime().addShutdownHook(thread));
  }

  /** Says whether the exit has begun. An application's hook may well run before a client's has started. */
  static boolean isExiting() {
    return !unlessExiting(() -> Runtime.getRuntime().removeShutdownHook(Thread.currentThread())); // It is none.
  }

  /** Lets the client, and its class loader, be collected. */
  void remove() {
    unlessExiting(() -> Runtime.getRuntime().removeShutdownHook(thread));
  }

  private static boolean unlessExiting(Runnable change) {
    try {
      change.run();
      return true;
    } catch (IllegalStateException exiting) {
      return false;
    }
  }
}
