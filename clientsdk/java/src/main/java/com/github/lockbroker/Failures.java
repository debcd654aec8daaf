package com.github.lockbroker;

import com.github.lockbroker.transport.Endpoint;
import com.github.lockbroker.v1.Reason;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;

/** The latest failure of each broker, to explain why none would do. */
final class Failures {
  private final Map<Endpoint, Failure> latest = new LinkedHashMap<>();

  void add(Endpoint broker, Failure failure) {
    latest.remove(broker);
    latest.put(broker, failure);
  }

  void clear() {
    latest.clear();
  }

  boolean isEmpty() {
    return latest.isEmpty();
  }

  boolean areAll(Failure failure) {
    return latest.values().stream().allMatch(each -> each == failure);
  }

  /** Returns the refusal with the longest retry delay, if any had one. */
  Optional<Failure> overload() {
    return latest.values().stream().filter(Failure::isOverload).max(Comparator.comparingLong(Failure::retryAfter));
  }

  /** Sums them up. Without a reason of its own, it takes the last that a broker gave. */
  Failure unavailable(Reason own) {
    Failure telling = Failure.SILENT;
    for (Failure failure : latest.values()) {
      if (failure.reason() != Reason.REASON_UNSPECIFIED || telling.reason() == Reason.REASON_UNSPECIFIED) {
        telling = failure;
      }
    }
    Reason reason = own == Reason.REASON_UNSPECIFIED ? telling.reason() : own;
    return new Failure(ErrorKind.UNAVAILABLE, reason, "lockbroker is unavailable: " + this, telling.cause());
  }

  @Override
  public String toString() {
    StringJoiner text = new StringJoiner("; ");
    latest.forEach((broker, failure) -> text.add(broker + ": " + failure.message()));
    return text.toString();
  }
}
