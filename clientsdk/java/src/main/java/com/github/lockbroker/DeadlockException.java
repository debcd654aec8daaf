package com.github.lockbroker;

import com.github.lockbroker.v1.DeadlockStep;
import java.util.List;

/** The wait could never have ended, as those in its way wait for a lock that this thread holds. */
public final class DeadlockException extends LockBusyException {
  private static final long serialVersionUID = 1;

  private final DeadlockStep[] cycle;

  DeadlockException(Failure failure) {
    super(failure);
    cycle = failure.cycle().toArray(DeadlockStep[]::new);
  }

  /** Returns the waits, this one first. Each one's holder waits in the next, and the last one's is the caller. */
  public List<DeadlockStep> cycle() {
    return List.of(cycle);
  }
}
