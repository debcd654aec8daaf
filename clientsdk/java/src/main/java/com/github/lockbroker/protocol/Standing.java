package com.github.lockbroker.protocol;

import static com.github.lockbroker.protocol.Standing.State.CONFIRMING;
import static com.github.lockbroker.protocol.Standing.State.DONE;
import static com.github.lockbroker.protocol.Standing.State.HOLDING;
import static com.github.lockbroker.protocol.Standing.State.LEAVING;
import static com.github.lockbroker.protocol.Standing.State.LOST;
import static com.github.lockbroker.protocol.Standing.State.RELEASING;
import static com.github.lockbroker.protocol.Standing.State.WAITING;

/** Where a request stands, until when, and how it will end if that is settled. */
final class Standing {
  /** LEAVING waits for a stream that is fit for the release. In RELEASING that has been sent. */
  enum State { WAITING, CONFIRMING, HOLDING, LOST, LEAVING, RELEASING, DONE }

  private State state = State.WAITING;
  private long limit = Time.NEVER;
  private boolean holder;
  private Ending verdict;

  State state() {
    return state;
  }

  boolean is(State other) {
    return state == other;
  }

  boolean isBefore(State other) {
    return state.compareTo(other) < 0;
  }

  /** Returns when the state has lasted too long. */
  long limit() {
    return limit;
  }

  /** Says whether the caller was ever told of the grant. */
  boolean isHolder() {
    return holder;
  }

  void become(State next, long until) {
    state = next;
    limit = until;
    holder |= next == State.HOLDING;
  }

  /** Settles the ending, however releasing goes, and returns it. The first stands. */
  Ending settle(Ending ending) {
    if (verdict == null) {
      verdict = ending;
    }
    return verdict;
  }
}
