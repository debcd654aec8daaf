package com.github.lockbroker;

import com.github.lockbroker.v1.Contender;
import java.util.List;

/** Someone else held or awaited the lock for as long as the caller would wait. */
public sealed class LockBusyException extends LockbrokerException permits DeadlockException {
  private static final long serialVersionUID = 1;

  private final Contender[] holders;

  LockBusyException(Failure failure) {
    super(failure);
    holders = failure.holders().toArray(Contender[]::new);
  }

  /** Returns up to 16 holders, if the broker could read them. */
  public List<Contender> holders() {
    return List.of(holders);
  }
}
