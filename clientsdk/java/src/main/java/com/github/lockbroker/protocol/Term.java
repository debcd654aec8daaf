package com.github.lockbroker.protocol;

import static com.github.lockbroker.protocol.Time.EXIT_TTL;
import static com.github.lockbroker.protocol.Time.NEVER;
import static java.lang.Math.min;

/** How long the lock is promised for. */
final class Term {
  private final long firstTtl;
  private long ttl;
  private long deadline;
  /** The deadline never passes this. */
  private long keepUntil = NEVER;
  /** The deadline before it was shortened. */
  private long longUntil = Long.MIN_VALUE;
  /** Of the latest promise. */
  private long validFor;

  Term(long ttl) {
    firstTtl = ttl;
    this.ttl = ttl;
    validFor = ttl;
  }

  long ttl() {
    return ttl;
  }

  long deadline() {
    return deadline;
  }

  long longUntil() {
    return longUntil;
  }

  long validFor() {
    return validFor;
  }

  boolean isShortened() {
    return ttl < firstTtl;
  }

  /** Says whether the deadline is about where a maximum hold ends, so that no renewal can add much. */
  boolean reaches(long maxHoldEnd) {
    return deadline >= maxHoldEnd - min(ttl / 4, Time.SECOND);
  }

  boolean canExtend() {
    return deadline < keepUntil;
  }

  /** Says whether enough is left to start work. */
  boolean isAmple(long now) {
    return deadline > now && deadline - now >= validFor / 2;
  }

  /** Takes a promise, and says whether the deadline has moved. */
  boolean promise(long sentAt, long span) {
    validFor = min(span, ttl);
    long until = min(Time.after(sentAt, validFor), keepUntil);
    if (until <= deadline) {
      return false;
    }
    deadline = until;
    return true;
  }

  /** Makes promises short from now on, and says whether they were not. */
  boolean shorten(long now) {
    if (ttl <= EXIT_TTL) {
      return false;
    }
    ttl = EXIT_TTL;
    longUntil = deadline;
    deadline = min(deadline, now + EXIT_TTL);
    return true;
  }

  /** Makes the present deadline the latest that there will be, unless one was made so before. */
  void cap() {
    if (keepUntil == NEVER) {
      keepUntil = deadline;
    }
  }

  /** Forgets the promises of another hold. */
  void clear() {
    deadline = 0;
    validFor = ttl;
  }
}
