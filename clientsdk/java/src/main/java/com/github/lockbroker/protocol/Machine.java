package com.github.lockbroker.protocol;

import static com.github.lockbroker.protocol.Standing.State.CONFIRMING;
import static com.github.lockbroker.protocol.Standing.State.DONE;
import static com.github.lockbroker.protocol.Standing.State.HOLDING;
import static com.github.lockbroker.protocol.Standing.State.LEAVING;
import static com.github.lockbroker.protocol.Standing.State.LOST;
import static com.github.lockbroker.protocol.Standing.State.RELEASING;
import static com.github.lockbroker.protocol.Standing.State.WAITING;
import static com.github.lockbroker.protocol.Time.NEVER;
import static com.github.lockbroker.protocol.Time.SECOND;
import static com.github.lockbroker.v1.Reason.REASON_LEASE_EXPIRED;
import static com.github.lockbroker.v1.Reason.REASON_LIMIT_EXCEEDED;
import static com.github.lockbroker.v1.Reason.REASON_REVOKED;
import static com.github.lockbroker.v1.Reason.REASON_ZNODE_DELETED;
import static java.lang.Math.max;

import com.github.lockbroker.protocol.Claim.Downgrade;
import com.github.lockbroker.v1.AcquireRequest;
import com.github.lockbroker.v1.AcquireResponse;
import com.github.lockbroker.v1.Granted;
import com.github.lockbroker.v1.Promise;
import com.github.lockbroker.v1.Queued;
import com.github.lockbroker.v1.Reason;

/**
 * One request and then its lease: the inputs, and the changes of state that they cause. It is not thread-safe.
 * Call {@link #start} first, and read {@link #wakeAt} after each input. The time that is passed in must never go back.
 */
public final class Machine {
  private static final long WITHDRAW_GRACE = SECOND;
  private static final long RELEASE_GRACE = 2 * SECOND;
  private static final long OVERDUE_AFTER = 20 * SECOND;

  private static final AcquireRequest RELEASE = AcquireRequest.newBuilder().setRelease(true).build();
  private static final AcquireRequest DOWNGRADE = AcquireRequest.newBuilder().setDowngrade(true).build();

  private final Wire wire;
  private final Effects effects;
  private final Standing standing = new Standing();
  private final Claim claim;
  private final Term term;
  private final Link link;
  private long overdueAt = NEVER;

  /** Takes the first message, with a ttl and without lease_id or resume. */
  public Machine(AcquireRequest request, Wire wire, Effects effects) {
    this.wire = wire;
    this.effects = effects;
    claim = new Claim(request);
    term = new Term(Time.fromProto(request.getTtl()));
    link = new Link(wire, standing, claim, term);
  }

  /** Sends the request. */
  public void start(long now) {
    claim.startWaiting(now);
    claim.renew(wire.newLeaseId());
    link.open(now);
  }

  /** Does what has become due. Calling it early does no harm. */
  public void wake(long now) {
    begin(now);
    if (!standing.is(DONE)) {
      if (now >= overdueAt) {
        overdueAt = NEVER;
        effects.overdue();
      }
      link.wake(now).ifPresent(this::finish);
    }
  }

  /** Gives up the lock, withdraws a waiter or acknowledges a loss. It may be repeated. */
  public void release(long now) {
    begin(now);
    if (standing.isBefore(LEAVING)) {
      leave(now);
    }
  }

  /**
   * Says that the process is about to end, perhaps with work still running. A waiter withdraws. A holder
   * goes on with short promises, so that the lock passes on soon after its death.
   */
  public void exit(long now) {
    begin(now);
    if (standing.isBefore(HOLDING)) {
      leave(now);
    } else if (standing.is(HOLDING) && term.shorten(now)) {
      onDeadlineMoved();
      if (link.stream().granted && link.stream().open) {
        link.heartbeat(now);
      }
    }
  }

  /** Exits, and keeps the lock no longer than the present promise. First tell a holder to stop using it. */
  public void abandon(long now) {
    if (standing.is(HOLDING)) {
      term.cap();
    }
    exit(now);
  }

  /** Asks to make the hold shared, and says whether that is possible. It may be repeated. */
  public boolean downgrade(long now) {
    begin(now);
    if (!standing.is(HOLDING) || !claim.grant().getCanDowngrade()) {
      return false;
    }
    claim.advance(Downgrade.ASKED);
    sendPending(now);
    return true;
  }

  /** Takes a message from a stream. Those from a closed stream are ignored. */
  public void receive(long now, int streamNumber, AcquireResponse message) {
    begin(now);
    if (!link.stream().isOpen(streamNumber)) {
      return;
    }
    switch (message.getEventCase()) {
      case QUEUED -> onQueued(now, message.getQueued());
      case GRANTED -> onGranted(now, message.getGranted());
      case RENEWED -> onRenewed(now, message.getRenewed());
      case DOWNGRADED -> onDowngraded();
      case LOST -> onLost(now, message.getLost().getReason());
      case RELEASED -> {
        if (standing.is(RELEASING)) {
          finish(Ending.RELEASED);
        }
      }
      case MOVE -> {
        if (!standing.is(RELEASING)) {
          link.onMove(now).ifPresent(this::finish);
        }
      }
      default -> { }
    }
    sendPending(now);
  }

  /**
   * Says that a stream has ended or could not be opened, with REASON_UNSPECIFIED if no reason is known, and
   * a retryAfter of 0 if there was no retry delay.
   */
  public void ended(long now, int streamNumber, Reason reason, long retryAfter) {
    begin(now);
    if (!link.stream().isOpen(streamNumber)) {
      return;
    }
    boolean revoked = claim.isDurable() && Reasons.awaitsAcknowledgement(reason);
    if (standing.is(LOST) && claim.isDurable() || standing.is(HOLDING) && revoked) {
      lose(reason);
      link.close(false);
    } else if (standing.is(RELEASING) && revoked && link.stream().answered) { // The release may have come too late.
      lose(reason);
      link.reopen(now);
    } else if (reason == REASON_LIMIT_EXCEEDED && retryAfter > 0) {
      link.onOverload(now, retryAfter).ifPresent(this::finish);
    } else if (Reasons.isWorthRetrying(reason, standing, claim.isDurable())) {
      link.onFailure(now, reason).ifPresent(this::finish);
    } else if (standing.isHolder() && (!standing.is(RELEASING) || Reasons.isLoss(reason))) {
      finish(lose(reason));
    } else if (!standing.isBefore(LEAVING)) {
      finish(Ending.unavailable(reason));
    } else if (reason == REASON_LEASE_EXPIRED || reason == REASON_ZNODE_DELETED) {
      askAgain(now, reason);
    } else {
      finish(new Ending(reason == REASON_REVOKED ? Outcome.LOST : Outcome.REFUSED, reason));
    }
  }

  /** Returns when {@link #wake} is next needed, or NEVER. */
  public long wakeAt() {
    return standing.is(DONE) ? NEVER : Math.min(Math.min(standing.limit(), overdueAt), link.wakeAt());
  }

  /** Says whether the caller may use the lock. */
  public boolean held(long now) {
    return standing.is(HOLDING) && now < term.deadline();
  }

  /** Returns when the latest promise ends. */
  public long deadline() {
    return term.deadline();
  }

  /** Returns the first grant, with the tokens. It is fixed once the caller has been told of it. */
  public Granted grant() {
    return claim.grant();
  }

  /** Says whether a refusal is because the broker is too old for the request's holds. */
  public boolean areHoldsIgnored() {
    return claim.areHoldsIgnored();
  }

  /** Says whether a holder's deadline is about where its maximum hold ends. */
  public boolean isAtMaximum() {
    return standing.isHolder() && term.reaches(claim.maxHoldEnd());
  }

  /** Starts every input, so that nothing is believed after its time. */
  private void begin(long now) {
    if (now < standing.limit()) {
      return;
    }
    switch (standing.state()) {
      case CONFIRMING -> {
        standing.settle(Ending.UNANSWERED);
        leave(now);
      }
      case HOLDING -> {
        Ending loss = lose(REASON_LEASE_EXPIRED);
        if (claim.isDurable() && now < term.longUntil()) { // That promise may stand, and a release would end it.
          standing.become(LOST, term.longUntil());
          link.rest();
        } else {
          finish(loss);
        }
      }
      case LOST, LEAVING, RELEASING -> finish(Ending.UNANSWERED);
      default -> { }
    }
  }

  private void onQueued(long now, Queued queued) {
    if (standing.isHolder()) {
      return;
    }
    link.served(now, false);
    claim.keep(queued.getBookmark());
    if (standing.is(WAITING)) {
      effects.queued(queued.getPosition());
    }
  }

  private void onGranted(long now, Granted granted) {
    if (claim.isAnotherHold(granted)) {
      if (standing.isHolder()) { // Someone else may have come between.
        finish(lose(REASON_LEASE_EXPIRED));
        return;
      }
      claim.granted(now, granted);
      term.clear();
    }
    link.served(now, true);
    claim.keep(granted.getBookmark());
    if (standing.isBefore(HOLDING) && claim.areHoldsIgnored()) {
      standing.settle(Ending.HOLDS_IGNORED);
      leave(now);
      return;
    }
    if (standing.is(WAITING)) {
      standing.become(CONFIRMING, max(claim.waitEnd(), Time.after(now, term.ttl())));
    }
    onPromise(now, granted.getPromise());
    if (standing.is(CONFIRMING) || standing.is(HOLDING) && term.isShortened()) {
      link.heartbeat(now);
    }
    onDowngraded(); // A resume that follows a downgrade asks for a shared hold.
  }

  private void onRenewed(long now, Promise promise) {
    if (link.stream().granted) {
      link.heard(now);
      onPromise(now, promise);
    } else if (!standing.isHolder()) {
      link.heard(now);
    } else if (promise.getProgressing() && !standing.is(RELEASING)) {
      link.stream().endSilence();
    }
  }

  private void onPromise(long now, Promise promise) {
    long sentAt = link.stream().answer(promise.getHeartbeat());
    if (sentAt == Stream.UNKNOWN || !promise.hasValidFor() || standing.is(LOST)) {
      return;
    }
    boolean extended = term.promise(sentAt, Time.fromProto(promise.getValidFor()));
    if (standing.is(CONFIRMING) && term.isAmple(now)) {
      standing.become(HOLDING, term.deadline());
      effects.granted();
    } else if (standing.is(HOLDING) && extended) {
      onDeadlineMoved();
    }
  }

  private void onDeadlineMoved() {
    standing.become(HOLDING, term.deadline());
    effects.extended();
  }

  private void onDowngraded() {
    if (standing.is(HOLDING) && claim.advance(Downgrade.CONFIRMED)) {
      effects.downgraded();
    }
  }

  private void onLost(long now, Reason reason) {
    link.heard(now);
    if (standing.isHolder() || !standing.isBefore(LEAVING)) {
      Ending loss = lose(reason);
      if (!Reasons.awaitsAcknowledgement(reason)) {
        finish(loss);
      }
    } else if (reason == REASON_REVOKED) {
      lose(reason);
      leave(now);
    } else {
      if (link.stream().granted && Reasons.awaitsAcknowledgement(reason)) {
        wire.send(RELEASE);
      }
      askAgain(now, reason);
    }
  }

  /** Starts over for a waiter whose request is gone. */
  private void askAgain(long now, Reason reason) {
    if (now >= claim.waitEnd()) {
      finish(Ending.unavailable(reason));
      return;
    }
    standing.become(WAITING, NEVER);
    claim.renew(wire.newLeaseId());
    term.clear();
    link.restart(now);
  }

  private void leave(long now) {
    standing.become(LEAVING, standing.isHolder() ? max(standing.limit(), now + RELEASE_GRACE) : now + WITHDRAW_GRACE);
    overdueAt = standing.isHolder() ? now + OVERDUE_AFTER : NEVER;
    if (claim.isDurable() && !(link.stream().open && link.stream().granted)) { // No resume can bring its znode back.
      startReleasing(now);
      link.reopen(now);
    } else if (link.stream().open || standing.isHolder()) {
      sendPending(now);
    } else if (claim.attempts() == 0) {
      finish(Ending.RELEASED);
    } else if (!claim.canBeFound()) {
      finish(Ending.UNANSWERED);
    } else {
      link.open(now);
    }
  }

  /** Sends what the caller has asked for, if the stream is fit for it. */
  private void sendPending(long now) {
    Stream stream = link.stream();
    if (!stream.open) {
      return;
    }
    if (standing.is(LEAVING) && (stream.answered || claim.attempts() == 1)) {
      startReleasing(now);
      wire.send(RELEASE);
      link.expectAnswer(now);
    } else if (standing.is(HOLDING) && stream.answered && claim.advance(Downgrade.SENT)) {
      wire.send(DOWNGRADE);
    }
  }

  private void startReleasing(long now) {
    standing.become(RELEASING, standing.limit());
    claim.released(now);
  }

  /** Settles the ending, and tells a caller that is using the lock. */
  private Ending lose(Reason reason) {
    if (standing.is(HOLDING)) {
      standing.become(LOST, standing.limit());
      link.stream().endSilence();
      effects.lost(reason);
    }
    return standing.settle(new Ending(Outcome.LOST, reason));
  }

  private void finish(Ending unlessSettled) {
    Ending ending = standing.settle(unlessSettled);
    link.close(false);
    standing.become(DONE, NEVER);
    effects.done(ending.outcome(), ending.reason());
  }
}
