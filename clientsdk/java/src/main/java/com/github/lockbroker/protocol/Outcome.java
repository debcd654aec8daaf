package com.github.lockbroker.protocol;

/** How a lease ended. */
public enum Outcome {
  /** A broker confirmed the release or withdrawal. */
  RELEASED,
  /** A broker turned the request down. That includes busy. */
  REFUSED,
  /** The lock was granted and then lost. */
  LOST,
  /** No broker gave an answer. */
  UNAVAILABLE
}
