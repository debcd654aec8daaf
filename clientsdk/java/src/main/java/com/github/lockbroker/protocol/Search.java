package com.github.lockbroker.protocol;

import static java.lang.Math.max;

/** The search for a broker, in rounds that try each once. */
final class Search {
  /** After this, or a ttl, retries slow down: a waiter's place has lapsed, and a holder may have time. */
  private static final long LONG_OUTAGE = 30 * Time.SECOND;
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
  long holderPause(long now, double random, long ttl, long giveUpAt) {
    long left = giveUpAt - now;
    return max(endRound(random, left >= LONG_OUTAGE && isLong(now, ttl)), Math.min(delay(now, random), left / 2));
  }

  /** Ends a waiter's round, and returns the pause before the next. */
  long waiterPause(long now, double random, long ttl) {
    return max(endRound(random, isLong(now, ttl)), delay(now, random));
  }

  private boolean isLong(long now, long ttl) {
    return now - failingSince >= Math.min(ttl, LONG_OUTAGE);
  }

  private long endRound(double random, boolean slowly) {
    failuresInRound = 0;
    return Time.backoff(failedRounds++, random) * (slowly ? LONG_OUTAGE_FACTOR : 1);
  }

  private long delay(long now, double random) {
    return Time.jittered(max(notBefore - now, 0), random);
  }
}
