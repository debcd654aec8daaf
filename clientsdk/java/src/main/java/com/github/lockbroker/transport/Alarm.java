package com.github.lockbroker.transport;

import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** A timer that is only ever brought forward, and may ring early: whoever hears it sets it again. */
public final class Alarm {
  /** Timers do not count a suspend, so the clock is read at least this often. */
  private static final long MAX_SLEEP = TimeUnit.SECONDS.toNanos(1);

  private final Loop loop;
  private final Runnable ring;
  private Future<?> timer;
  private long ringsAt;

  /** It lives on the loop. */
  public Alarm(Loop loop, Runnable ring) {
    this.loop = loop;
    this.ring = ring;
  }

  /** Makes it ring no later than at this time. */
  public void ringBy(long time, long now) {
    long at = Math.min(time, now + MAX_SLEEP);
    if (timer == null || at < ringsAt) {
      stop();
      ringsAt = at;
      timer = loop.after(at - now, () -> {
        timer = null;
        ring.run();
      });
    }
  }

  /** Keeps it from ringing. */
  public void stop() {
    if (timer != null) {
      timer.cancel(false);
      timer = null;
    }
  }
}
