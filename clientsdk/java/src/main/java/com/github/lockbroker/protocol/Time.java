package com.github.lockbroker.protocol;

import com.google.protobuf.Duration;
import java.util.concurrent.TimeUnit;

/** Arithmetic on times and spans, which are nanoseconds on a monotonic clock and never negative. */
public final class Time {
  /** Later than every time. */
  public static final long NEVER = Long.MAX_VALUE;

  public static final long MILLISECOND = 1_000_000;
  public static final long SECOND = 1000 * MILLISECOND;
  /** The longest ttl of a process that is exiting. */
  public static final long EXIT_TTL = 2 * SECOND;

  private static final long MIN_BACKOFF = 10 * MILLISECOND;
  private static final long MAX_BACKOFF = 250 * MILLISECOND;

  private Time() {}

  /** Returns the pause after a number of earlier failed rounds. {@code random} is in [0, 1). */
  public static long backoff(int rounds, double random) {
    long pause = Math.min(MIN_BACKOFF << Math.min(rounds, 8), MAX_BACKOFF);
    return pause - (long) (random * pause / 2);
  }

  /** Returns a broker's retry delay, and a part of it more. {@code random} is in [0, 1). */
  public static long jittered(long delay, double random) {
    return after(delay, (long) (random * delay));
  }

  /** Returns a span as the API writes it. */
  public static Duration toProto(long span) {
    return Duration.newBuilder().setSeconds(span / SECOND).setNanos((int) (span % SECOND)).build();
  }

  /** Reads a span as the API writes it. */
  public static long fromProto(Duration span) {
    return after(TimeUnit.SECONDS.toNanos(Math.max(span.getSeconds(), 0)), span.getNanos());
  }

  /** Returns the sum, or NEVER if that overflows. */
  public static long after(long now, long span) {
    return span > NEVER - now ? NEVER : now + span;
  }
}
