package com.github.lockbroker;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.lockbroker.protocol.Reasons;
import com.github.lockbroker.protocol.Time;
import com.github.lockbroker.v1.AcquireLeaseRequest;
import com.github.lockbroker.v1.AcquireLeaseResponse;
import com.github.lockbroker.v1.LockServiceGrpc;
import com.github.lockbroker.v1.Reason;
import com.github.lockbroker.v1.ReleaseLeaseRequest;
import com.github.lockbroker.v1.ReleaseLeaseResponse;
import com.github.lockbroker.v1.RenewLeaseRequest;
import com.github.lockbroker.v1.RenewLeaseResponse;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * A lock that lasts for its ttl after the grant or the latest renewal, whatever becomes of this process and of the
 * brokers. Nothing renews it in the background, and neither an exit nor closing the client releases it. It is
 * thread-safe. A call that no broker can serve is repeated for 10 s, and then throws.
 */
public final class LeaseHandle {
  private static final long MIN_PATIENCE = Time.SECOND / 2;

  private final Session session;
  private final List<String> names;
  /** What it was granted for. A restored handle has none. */
  private final AcquireLeaseRequest origin;

  // Guarded by this.
  private String text;
  private List<Long> tokens = List.of();
  private long deadline;
  /** The loss or the release. */
  private Failure ending;

  LeaseHandle(Session session, String text) {
    this(session, null, text);
  }

  LeaseHandle(Session session, AcquireLeaseRequest origin, AcquireLeaseResponse grant, long sentAt) {
    this(session, origin, grant.getLease());
    take(grant, sentAt);
  }

  private LeaseHandle(Session session, AcquireLeaseRequest origin, String text) {
    this.session = session;
    this.origin = origin;
    this.text = text;
    if (origin == null) {
      names = namesIn(text);
    } else {
      names = origin.getNamesCount() > 0 ? origin.getNamesList() : List.of(origin.getName());
    }
  }

  /** Returns the lock's name, or the first of several. */
  public String name() {
    return names.get(0);
  }

  /** Returns the fencing token, as {@link Lease#token} does. That of a restored handle is 0 until it is renewed. */
  public synchronized long token() {
    return tokens.isEmpty() ? 0 : tokens.get(0);
  }

  /** Returns a token for each name. A restored handle learns only the first, by a renewal. */
  public synchronized List<Long> tokens() {
    return tokens;
  }

  /** Returns the secret with which any process of the same identity gets this handle: {@link LockClient#handle}. */
  public synchronized String text() {
    return text;
  }

  /** Returns how long the lock is promised for, or zero. It knows nothing of what other processes do with the text. */
  public synchronized Duration remaining() {
    return Duration.ofNanos(ending == null ? Math.max(deadline - session.loop.now(), 0) : 0);
  }

  /** Says whether any of the promise remains. If none does, only a renewal can tell whether the lock has lasted. */
  public boolean isHeld() {
    return !remaining().isZero();
  }

  /**
   * Makes the lock last for its ttl from now.
   *
   * @throws LockLostException if it has lapsed, reached its maximum hold, or been revoked or released elsewhere
   */
  public void renew() throws InterruptedException {
    ensureNotOver();
    renewal().await();
  }

  /** Does what {@link #renew} does, without blocking. */
  public synchronized CompletableFuture<Void> renewAsync() {
    return ending == null ? renewal().toFuture() : CompletableFuture.failedFuture(ending.toException());
  }

  /**
   * Renews with another ttl, which later renewals and a new {@link #text} then have. It shortens no earlier promise.
   *
   * @throws InvalidRequestException if the handle was restored from its text
   */
  public void renew(Duration ttl) throws InterruptedException {
    if (origin == null) {
      throw Failure.invalid("only the process that took a lease can change its ttl").toException();
    }
    var call = repeat(session, names, origin, LockRequest.checkTtl(ttl));
    if (!isHeld()) {
      renew(); // The repeat would take a lock that has lapsed anew.
    }
    AcquireLeaseResponse grant;
    try {
      grant = call.await();
    } catch (LockbrokerException e) {
      throw e.kind() == ErrorKind.BUSY || Reasons.isLoss(e.reason()) ? lose(e.reason()).toException() : e;
    }
    if (grant.getFencingToken() != token()) {
      new LeaseHandle(session, grant.getLease()).release();
      throw lose(Reason.REASON_LEASE_EXPIRED).toException();
    }
    take(grant, call.sentAt());
  }

  /**
   * Gives the lock up, though it stays taken for what is left of a minimum hold. It may be repeated, never frees
   * another lease's lock, and ignores interrupts.
   *
   * @return false if the lease had already lapsed, or been revoked or released
   */
  public boolean release() {
    return startRelease().awaitUninterruptibly();
  }

  /** Does what {@link #release} does, without blocking. */
  public CompletableFuture<Boolean> releaseAsync() {
    return startRelease().toFuture();
  }

  @Override
  public String toString() {
    return "LeaseHandle[" + name() + ", token " + token() + "]";
  }

  /** Returns a call that finds and renews a request's lease, or else tries once for a new one with no minimum hold. */
  static HandleCall<?, ?, AcquireLeaseResponse> repeat(
      Session session, List<String> names, AcquireLeaseRequest request, com.google.protobuf.Duration ttl) {
    AcquireLeaseRequest again = request.toBuilder().setTtl(ttl).setWait(Time.toProto(0)).clearMinHold().build();
    return new HandleCall<>(session, names, LockServiceGrpc.getAcquireLeaseMethod(), again, grant -> grant);
  }

  /** Says whether enough of a new grant is left to start work. */
  boolean isAmple() {
    long full = Math.min(
        Time.fromProto(origin.getTtl()), origin.hasMaxHold() ? Time.fromProto(origin.getMaxHold()) : Time.NEVER);
    return remaining().toNanos() >= full / 2;
  }

  HandleCall<?, ?, Void> renewal() {
    RenewLeaseRequest request = RenewLeaseRequest.newBuilder().setLease(text()).build();
    return new HandleCall<>(session, names, LockServiceGrpc.getRenewLeaseMethod(), request, renewed -> null) {
      @Override
      long patience(long now) { // Half of the promise is kept for other brokers.
        long left = remaining().toNanos();
        return left == 0 ? ANSWER_TIMEOUT : Math.min(Math.max(left / 2, MIN_PATIENCE), ANSWER_TIMEOUT);
      }

      @Override
      void onAnswer(RenewLeaseResponse renewed) {
        promise(List.of(renewed.getFencingToken()), Time.after(sentAt(), Time.fromProto(renewed.getValidFor())));
        super.onAnswer(renewed);
      }

      @Override
      void onFailure(Failure failure) {
        super.onFailure(Reasons.isLoss(failure.reason()) ? lose(failure.reason(), failure.message()) : failure);
      }
    };
  }

  synchronized HandleCall<?, ?, Boolean> startRelease() {
    if (ending == null) {
      ending = Failure.released(name());
    }
    return new HandleCall<>(session, names, LockServiceGrpc.getReleaseLeaseMethod(),
        ReleaseLeaseRequest.newBuilder().setLease(text).build(), ReleaseLeaseResponse::getWasHeld);
  }

  private synchronized void ensureNotOver() {
    if (ending != null) {
      throw ending.toException();
    }
  }

  private synchronized void take(AcquireLeaseResponse grant, long sentAt) {
    text = grant.getLease();
    promise(grant.getFencingTokensCount() > 0 ? grant.getFencingTokensList() : List.of(grant.getFencingToken()),
        Time.after(Time.after(sentAt, Time.fromProto(grant.getWaited())), Time.fromProto(grant.getValidFor())));
  }

  private synchronized void promise(List<Long> known, long until) {
    tokens = tokens.isEmpty() ? known : tokens;
    deadline = Math.max(deadline, until);
  }

  private Failure lose(Reason given) {
    Reason reason = given == Reason.REASON_BUSY ? Reason.REASON_LEASE_EXPIRED : given;
    return lose(reason, Failure.describeLoss(reason));
  }

  private synchronized Failure lose(Reason reason, String why) {
    if (ending == null) {
      ending = Failure.lost(name(), reason, why);
    }
    return ending;
  }

  /** Reads lb1.TICKET.NAME.NAME, whose parts are base64url. */
  private static List<String> namesIn(String text) {
    List<String> parts = List.of(text.split("\\.", -1));
    try {
      if (parts.size() > 2 && parts.get(0).equals("lb1")) {
        return parts.stream().skip(2).map(name -> new String(Base64.getUrlDecoder().decode(name), UTF_8)).toList();
      }
    } catch (IllegalArgumentException ignored) {
      // Its message could show a part of the secret.
    }
    throw Failure.invalid("that is not the text of a handle, or it has been cut short").toException();
  }
}
