package com.github.lockbroker.protocol;

import static com.github.lockbroker.protocol.Standing.State.HOLDING;
import static com.github.lockbroker.protocol.Standing.State.LEAVING;
import static com.github.lockbroker.protocol.Standing.State.LOST;
import static com.github.lockbroker.protocol.Standing.State.RELEASING;
import static com.github.lockbroker.protocol.Standing.State.WAITING;
import static com.github.lockbroker.protocol.Time.MILLISECOND;
import static com.github.lockbroker.protocol.Time.NEVER;
import static com.github.lockbroker.protocol.Time.SECOND;
import static com.github.lockbroker.v1.Reason.REASON_LIMIT_EXCEEDED;
import static com.github.lockbroker.v1.Reason.REASON_NO_ZOOKEEPER;
import static com.github.lockbroker.v1.Reason.REASON_UNSPECIFIED;
import static java.lang.Math.max;
import static java.lang.Math.min;

import com.github.lockbroker.v1.AcquireRequest;
import com.github.lockbroker.v1.Reason;
import java.util.Optional;

/**
 * Keeps a request in touch with some broker: it sends heartbeats, notices silence, and moves on. It only
 * reads where the request stands. A method that returns an ending has given up.
 */
final class Link {
  private static final long MIN_INTERVAL = 20 * MILLISECOND;
  private static final long MAX_INTERVAL = 5 * SECOND;
  private static final long PROBE_AFTER = SECOND;
  private static final long MIN_PATIENCE = 50 * MILLISECOND;
  private static final long FIRST_PATIENCE = 2 * SECOND;
  private static final long MAX_PATIENCE = 5 * SECOND;
  private static final long PAUSE_SIGN = 50 * MILLISECOND;

  private final Wire wire;
  private final Standing standing;
  private final Claim claim;
  private final Term term;
  private final Search search = new Search();
  private Stream stream;
  private long retryAt = NEVER;

  Link(Wire wire, Standing standing, Claim claim, Term term) {
    this.wire = wire;
    this.standing = standing;
    this.claim = claim;
    this.term = term;
  }

  Stream stream() {
    return stream;
  }

  long wakeAt() {
    return min(retryAt, min(stream.silentAt, heartbeatAt()));
  }

  Optional<Ending> wake(long now) {
    Optional<Ending> ending = Optional.empty();
    if (now >= retryAt) {
      open(now);
    } else if (now >= stream.silentAt) {
      ending = onSilence(now);
    }
    if (ending.isEmpty() && now >= heartbeatAt()) {
      heartbeat(now);
    }
    return ending;
  }

  void open(long now) {
    retryAt = NEVER;
    stream = new Stream(stream == null ? 1 : stream.number + 1, now);
    if (standing.isHolder() || standing.is(RELEASING)) {
      expectAnswer(now);
    }
    AcquireRequest.Builder first = claim.nextAttempt(now, term.deadline());
    if (standing.is(WAITING)) {
      wire.scope().ifPresent(first::setScope);
    }
    wire.open(stream.number, search.tried(), first);
  }

  /** Closes the stream, and looks for no other broker. */
  void rest() {
    close(false);
    retryAt = NEVER;
  }

  void close(boolean silent) {
    if (stream.open) {
      stream.open = false;
      stream.endSilence();
      wire.close(silent);
    }
  }

  void reopen(long now) {
    close(false);
    open(now);
  }

  /** Opens a stream after a short pause, as if none had failed. */
  void restart(long now) {
    close(false);
    search.startAfresh();
    retryAt = now + Time.backoff(0, wire.random());
  }

  void heartbeat(long now) {
    AcquireRequest.Builder message = AcquireRequest.newBuilder().setHeartbeat(stream.nextHeartbeat(now));
    if (term.isShortened()) {
      message.setShortenTtl(Time.toProto(term.ttl()));
    }
    wire.send(message.build());
    if (stream.silentAt == NEVER) {
      expectAnswer(now);
    }
  }

  void expectAnswer(long now) {
    stream.silentAt = min(stream.silentAt, now + patience(now));
  }

  /** Notes an answer. One that is not to the release only starts the wait for that again. */
  void heard(long now) {
    stream.answered = true;
    stream.endSilence();
    if (standing.is(RELEASING)) {
      expectAnswer(now);
    }
  }

  /** Notes that the broker has said queued, or granted. */
  void served(long now, boolean granted) {
    heard(now);
    stream.served = true;
    stream.granted |= granted;
    search.reached();
  }

  Optional<Ending> onMove(long now) {
    search.reached();
    return onFailure(now, REASON_UNSPECIFIED);
  }

  /** Takes a refusal that has a retry delay. */
  Optional<Ending> onOverload(long now, long retryAfter) {
    search.delayUntil(Time.after(now, retryAfter));
    if (claim.attempts() == 1 && !stream.served) { // It had no effect, so there is nothing to resume.
      if (standing.is(RELEASING)) {
        return Optional.of(Ending.RELEASED);
      }
      claim.renew(wire.newLeaseId());
    }
    return onFailure(now, REASON_LIMIT_EXCEEDED);
  }

  /** Moves on from a stream that is of no more use. */
  Optional<Ending> onFailure(long now, Reason reason) {
    if (standing.is(LOST) && !claim.isDurable() || !standing.isBefore(LEAVING) && !claim.canBeFound()) {
      return Optional.of(Ending.unavailable(reason));
    }
    close(false);
    if (standing.is(LOST)) { // It waits for the caller's release, which passes the lock on.
      return Optional.empty();
    }
    boolean turnedAway = reason == REASON_NO_ZOOKEEPER || reason == REASON_LIMIT_EXCEEDED;
    if (stream.served || stream.answered && !turnedAway) {
      search.startAfresh();
    }
    if (search.failed(now, wire.addresses())) {
      open(now);
      return Optional.empty();
    }

    long giveUpAt = giveUpAt();
    if (standing.isBefore(HOLDING) && search.isDelayedPast(max(now, giveUpAt))) {
      return Optional.of(new Ending(Outcome.REFUSED, REASON_LIMIT_EXCEEDED));
    }
    if (now >= giveUpAt) {
      return Optional.of(Ending.unavailable(reason));
    }
    long pause = standing.isHolder()
        ? search.holderPause(now, wire.random(), term.ttl(), giveUpAt)
        : search.waiterPause(now, wire.random(), term.ttl());
    retryAt = min(Time.after(now, pause), giveUpAt);
    return Optional.empty();
  }

  private Optional<Ending> onSilence(long now) {
    // A late wake-up means that this process was paused, and the answer may lie unread.
    if (now - stream.silentAt > PAUSE_SIGN && !stream.excused) {
      stream.excused = true;
      stream.silentAt = now + patience(now);
      return Optional.empty();
    }
    close(true);
    return onFailure(now, REASON_UNSPECIFIED);
  }

  /** Returns the time after which no new round starts. */
  private long giveUpAt() {
    if (standing.isHolder()) {
      return standing.is(RELEASING) ? standing.limit() : term.deadline();
    }
    boolean hopeless = !claim.hasWait() && !search.hasReached() && !wire.hasReachedBroker();
    return hopeless || !standing.isBefore(LEAVING) ? Long.MIN_VALUE : claim.waitEnd();
  }

  private long heartbeatAt() {
    if (!stream.open || standing.is(RELEASING) || standing.is(LOST) || !term.canExtend()) {
      return NEVER;
    }
    // More heartbeats for a durable lease would only be more writes, and make no promise longer.
    long span = claim.isDurable() ? term.ttl() : min(term.ttl(), term.validFor());
    long interval = min(max(span / 4, MIN_INTERVAL), MAX_INTERVAL);
    return stream.lastSentAt() + (stream.answered ? interval : min(interval, PROBE_AFTER));
  }

  /** Returns how long a message sent now may go unanswered. */
  private long patience(long now) {
    long patience = min(term.ttl() / 4, MAX_PATIENCE);
    if (standing.isHolder() && !term.reaches(claim.maxHoldEnd())) {
      patience = min(patience, (giveUpAt() - now) / 2);
    }
    return max(patience, search.hasReached() || stream.answered ? MIN_PATIENCE : FIRST_PATIENCE);
  }
}
