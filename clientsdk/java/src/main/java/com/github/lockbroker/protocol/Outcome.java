package com.github.lockbroker.protocol;

import static com.github.lockbroker.protocol.Standing.State.LOST;

/** How a lease ended. */
public enum Outcome {
  /** A broker confirmed the release or withdrawal, or none has the request. */
  RELEASED,
  /** A broker turned the request down. That includes busy. */
  REFUSED,
  /** The lock was granted and then lost. */
  LOST,
  /** No broker gave an answer. */
  UNAVAILABLE
}
