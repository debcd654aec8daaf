package com.github.lockbroker.protocol;

import static com.github.lockbroker.protocol.Time.MILLISECOND;
import static com.github.lockbroker.protocol.Time.NEVER;
import static java.lang.Math.max;

import com.github.lockbroker.v1.AcquireRequest;
import com.github.lockbroker.v1.Granted;
import com.github.lockbroker.v1.Mode;
import com.github.lockbroker.v1.Policy;
import com.github.lockbroker.v1.Resume;
import com.google.protobuf.ByteString;

/** The request as brokers know it: all that a new stream has to say to take it up again. */
final class Claim {
  enum Downgrade { NOT_ASKED, ASKED, SENT, CONFIRMED }

  private final AcquireRequest request;
  private long waitEnd = NEVER;
  private ByteString leaseId;
  /** Streams opened with this lease id. */
  private int attempts;
  private ByteString bookmark;
  private Granted grant;
  private long grantedAt;
  private long releasedAt = NEVER;
  private Downgrade downgrade = Downgrade.NOT_ASKED;

  Claim(AcquireRequest request) {
    this.request = request;
  }

  void startWaiting(long now) {
    if (request.hasWait()) {
      waitEnd = Time.after(now, Time.fromProto(request.getWait()));
    }
  }

  /** Makes it a request that no broker has seen. */
  void renew(byte[] id) {
    leaseId = ByteString.copyFrom(id);
    attempts = 0;
    bookmark = ByteString.EMPTY;
    grant = null;
  }

  boolean hasWait() {
    return request.hasWait();
  }

  long waitEnd() {
    return waitEnd;
  }

  int attempts() {
    return attempts;
  }

  Granted grant() {
    return grant;
  }

  boolean isDurable() {
    return grant != null && grant.getDurable();
  }

  /** Says whether the grant is from a broker that is too old to know the holds that were asked for. */
  boolean areHoldsIgnored() {
    return grant != null && !isDurable() && (request.hasMinHold() || request.hasMaxHold());
  }

  /** Returns when the maximum hold ends at the latest, or NEVER. */
  long maxHoldEnd() {
    return request.hasMaxHold() ? Time.after(grantedAt, Time.fromProto(request.getMaxHold())) : NEVER;
  }

  /** Says whether another stream can find what the request has left on a broker. */
  boolean canBeFound() {
    return grant != null || request.getPolicy() != Policy.POLICY_UNFAIR;
  }

  boolean isAnotherHold(Granted granted) {
    return grant == null || granted.getFencingToken() != grant.getFencingToken();
  }

  void granted(long now, Granted granted) {
    grant = granted;
    grantedAt = now;
  }

  void released(long now) {
    releasedAt = now;
  }

  void keep(ByteString latest) {
    if (!latest.isEmpty()) {
      bookmark = latest;
    }
  }

  /** Takes a downgrade to this step if it is at the one before, and says whether it was. */
  boolean advance(Downgrade next) {
    boolean due = downgrade.ordinal() + 1 == next.ordinal();
    if (due) {
      downgrade = next;
    }
    return due;
  }

  /** Returns a new stream's first message, and counts the attempt. */
  AcquireRequest.Builder nextAttempt(long now, long deadline) {
    AcquireRequest.Builder first = request.toBuilder().setLeaseId(leaseId).setRelease(releasedAt != NEVER);
    if (waitEnd != NEVER) {
      first.setWait(Time.toProto(max(waitEnd - now, 0)));
    }
    if (attempts > 0) {
      first.setResume(resume(now, deadline));
    }
    if (downgrade.compareTo(Downgrade.SENT) >= 0) {
      first.setMode(Mode.MODE_SHARED);
    }
    attempts++;
    return first;
  }

  private Resume.Builder resume(long now, long deadline) {
    Resume.Builder resume = Resume.newBuilder().setAttempt(attempts).setBookmark(bookmark);
    if (grant == null) {
      return resume;
    }
    resume.setTicket(grant.getTicket());
    return releasedAt != NEVER
        ? resume.setHeldFor(Time.toProto(max(releasedAt - grantedAt, 0)))
        : resume.setRemaining(Time.toProto(max(deadline - now, MILLISECOND)));
  }
}
