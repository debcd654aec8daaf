package com.github.lockbroker;

/** Interrupts work whose lock is lost. The interrupt never reaches what the thread does afterwards. */
final class Guard {
  private final Thread thread = Thread.currentThread();
  private boolean ended;
  private boolean interrupted;

  private Guard() {}

  /** Runs the work on this thread. After a loss, whatever exception it throws is put down to that. */
  static <T, E extends Exception> T call(Lease lease, LockedCall<T, E> work) throws E, InterruptedException {
    Guard guard = new Guard();
    LeaseDriver driver = lease.driver();
    driver.lost.thenRunAsync(guard::interrupt, driver.workers);
    try {
      return work.call(lease);
    } catch (Exception e) {
      if (lease.isHeld() || driver.loss() == null || e instanceof LockLostException) {
        throw e;
      }
      LockbrokerException lost = driver.loss().toException();
      lost.addSuppressed(e);
      throw lost;
    } finally {
      guard.end();
    }
  }

  static <E extends Exception> void run(Lease lease, LockedTask<E> work) throws E, InterruptedException {
    Guard.<Void, E>call(lease, held -> {
      work.run(held);
      return null;
    });
  }

  private synchronized void interrupt() {
    if (!ended && !thread.isInterrupted()) { // Somebody else's interrupt stays.
      interrupted = true;
      thread.interrupt();
    }
  }

  private synchronized void end() {
    ended = true;
    if (interrupted) {
      Thread.interrupted();
    }
  }
}
