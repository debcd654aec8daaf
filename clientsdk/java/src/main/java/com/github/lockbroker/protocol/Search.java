package com.github.lockbroker.protocol;

import static java.lang.Math.max;

/** The search for a broker, in rounds that try each once. */
final class Search {
  /** Slows the retries of a waiter whose place has lapsed anyway. */
  private static final int LONG_OUTAGE_FACTOR = 4;

  private boolean reached;
  private int failuresInRound;
  private int failedRounds;
  private long failingSince;
  /** When the retry delays that brokers have given are over. */
  private long notBefore;

  /** Says whether some broker has taken the request up. */
  boolean hasReached() {
    return reached;
  }

  void reached() {
    reached = true;
  }

  int tried() {
    return failuresInRound;
  }

  void startAfresh() {
    reached = true;
    failuresInRound = 0;
    failedRounds = 0;
  }

  void delayUntil(long time) {
    reached = true;
    notBefore = max(notBefore, time);
  }

  boolean isDelayedPast(long time) {
    return notBefore > time;
  }

  /** Counts a failure, and says whether the round has another broker to try. */
  boolean failed(long now, int brokers) {
    if (failuresInRound == 0 && failedRounds == 0) {
      failingSince = now;
    }
    return ++failuresInRound < brokers;
  }

  /** Ends a holder's round, and returns the pause before the next. */
  long holderPause(long now, double random, long giveUpAt) {
    return max(endRound(random), Math.min(delay(now, random), (giveUpAt - now) / 2));
  }

  /** Ends a waiter's round, and returns the pause before the next. */
  long waiterPause(long now, double random, long ttl) {
    return max(endRound(random) * (now - failingSince >= ttl ? LONG_OUTAGE_FACTOR : 1), delay(now, random));
  }

  private long endRound(double random) {
    failuresInRound = 0;
    return Time.backoff(failedRounds++, random);
  }

  private long delay(long now, double random) {
    return Time.jittered(max(notBefore - now, 0), random);
  }
}
