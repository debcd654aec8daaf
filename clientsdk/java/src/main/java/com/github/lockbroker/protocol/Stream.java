package com.github.lockbroker.protocol;

import java.util.ArrayDeque;

/** What a machine knows of its latest stream. */
final class Stream {
  static final long UNKNOWN = -1;

  final int number;
  boolean open = true;
  /** The broker has taken the request up. */
  boolean answered;
  /** It has said queued or granted. */
  boolean served;
  boolean granted;
  /** When to stop waiting for an answer. */
  long silentAt = Time.NEVER;
  /** This silence has been put down to a pause once. */
  boolean excused;

  private final ArrayDeque<Long> sentAt = new ArrayDeque<>(2);
  /** The heartbeat that sentAt starts with; 0 is the first message. */
  private long oldest;

  Stream(int number, long now) {
    this.number = number;
    sentAt.add(now);
  }

  boolean isOpen(int streamNumber) {
    return open && streamNumber == number;
  }

  void endSilence() {
    silentAt = Time.NEVER;
    excused = false;
  }

  /** Notes the time of a new heartbeat, and returns its number. */
  long nextHeartbeat(long now) {
    sentAt.add(now);
    return oldest + sentAt.size() - 1;
  }

  long lastSentAt() {
    return sentAt.getLast();
  }

  /** Returns when a heartbeat was sent, or UNKNOWN, and forgets those before it. */
  long answer(long heartbeat) {
    if (heartbeat < oldest || heartbeat - oldest >= sentAt.size()) {
      return UNKNOWN;
    }
    for (; oldest < heartbeat; oldest++) {
      sentAt.removeFirst();
    }
    return sentAt.getFirst();
  }
}
