package com.github.lockbroker.protocol;

import static com.github.lockbroker.protocol.Time.MILLISECOND;
import static com.github.lockbroker.protocol.Time.NEVER;
import static com.github.lockbroker.protocol.Time.SECOND;
import static com.github.lockbroker.protocol.Time.after;
import static com.github.lockbroker.v1.Reason.REASON_LEASE_EXPIRED;
import static com.github.lockbroker.v1.Reason.REASON_LIMIT_EXCEEDED;
import static com.github.lockbroker.v1.Reason.REASON_NO_ZOOKEEPER;
import static com.github.lockbroker.v1.Reason.REASON_REVOKED;
import static com.github.lockbroker.v1.Reason.REASON_UNSPECIFIED;
import static com.github.lockbroker.v1.Reason.REASON_ZNODE_DELETED;
import static java.lang.Math.max;
import static java.lang.Math.min;

import com.github.lockbroker.v1.AcquireRequest;
import com.github.lockbroker.v1.AcquireResponse;
import com.github.lockbroker.v1.Granted;
import com.github.lockbroker.v1.Mode;
import com.github.lockbroker.v1.Promise;
import com.github.lockbroker.v1.Reason;
import com.github.lockbroker.v1.Resume;
import com.google.protobuf.ByteString;

/**
 * One request and then its lease. It is not thread-safe. Call {@link #start} first, and read
 * {@link #wakeAt} after each input. The time that is passed in must never go back.
 */
public final class Machine {
  private static final long MIN_INTERVAL = 20 * MILLISECOND;
  private static final long MAX_INTERVAL = 5 * SECOND;
  private static final long PROBE_AFTER = SECOND;
  private static final long MIN_PATIENCE = 50 * MILLISECOND;
  private static final long FIRST_PATIENCE = 2 * SECOND;
  private static final long MAX_PATIENCE = 5 * SECOND;
  private static final long PAUSE_SIGN = 50 * MILLISECOND;
  private static final long WITHDRAW_GRACE = SECOND;
  private static final long RELEASE_GRACE = 2 * SECOND;

  private static final AcquireRequest RELEASE = AcquireRequest.newBuilder().setRelease(true).build();
  private static final AcquireRequest DOWNGRADE = AcquireRequest.newBuilder().setDowngrade(true).build();

  private enum State { WAITING, CONFIRMING, HOLDING, LOST, RELEASING, DONE }

  private enum Downgrade { NOT_ASKED, ASKED, SENT, CONFIRMED }

  private final AcquireRequest request;
  private final Effects effects;
  private final long ttl;
  private long waitEnd = NEVER;

  private State state = State.WAITING;
  /** When the state has lasted too long. */
  private long limit = NEVER;
  private ByteString leaseId;
  /** Streams opened with this lease id. */
  private int attempts;
  private Granted grant;
  /** The caller was told of the grant. */
  private boolean handedOver;
  private long deadline;
  /** Of the latest promise. */
  private long validFor;
  private Downgrade downgrade = Downgrade.NOT_ASKED;
  private boolean releaseSent;
  /** If set, the outcome however releasing goes. */
  private Outcome verdict;
  private Reason verdictReason = REASON_UNSPECIFIED;

  private Stream stream;
  private int address;
  /** Some broker has taken the request up. */
  private boolean reached;
  private int failuresInRound;
  private int failedRounds;
  private long failingSince;
  private long retryAt = NEVER;

  /** Takes the first message, with a ttl and without lease_id or resume. */
  public Machine(AcquireRequest request, Effects effects) {
    this.request = request;
    this.effects = effects;
    ttl = Time.fromProto(request.getTtl());
    validFor = ttl;
  }

  /** Sends the request to the broker with this index. */
  public void start(long now, int firstAddress) {
    if (request.hasWait()) {
      waitEnd = after(now, Time.fromProto(request.getWait()));
    }
    address = firstAddress;
    leaseId = ByteString.copyFrom(effects.newLeaseId());
    open(now);
  }

  /** Does what has become due. Calling it early does no harm. */
  public void wake(long now) {
    begin(now);
    if (state == State.DONE) {
      return;
    }
    if (now >= retryAt) {
      open(now);
    } else if (now >= stream.silentAt) {
      onSilence(now);
    }
    if (now >= heartbeatAt()) {
      heartbeat(now);
    }
  }

  /** Gives up the lock, withdraws a waiter or acknowledges a loss. It may be repeated. */
  public void release(long now) {
    begin(now);
    if (state != State.RELEASING && state != State.DONE) {
      startReleasing(now);
    }
  }

  /** Asks to make the hold shared, and says whether that is possible. It may be repeated. */
  public boolean downgrade(long now) {
    begin(now);
    if (state != State.HOLDING || !grant.getCanDowngrade()) {
      return false;
    }
    if (downgrade == Downgrade.NOT_ASKED) {
      downgrade = Downgrade.ASKED;
    }
    sendPending();
    return true;
  }

  /** Takes a message from a stream. Those from a closed stream are ignored. */
  public void receive(long now, int streamNumber, AcquireResponse message) {
    begin(now);
    if (!isOpen(streamNumber)) {
      return;
    }
    switch (message.getEventCase()) {
      case QUEUED -> onQueued(message.getQueued().getPosition());
      case GRANTED -> onGranted(now, message.getGranted());
      case RENEWED -> onRenewed(now, message.getRenewed());
      case DOWNGRADED -> onDowngraded();
      case LOST -> onLost(now, message.getLost().getReason());
      case RELEASED -> onReleased();
      case MOVE -> onMove(now);
      default -> { }
    }
    sendPending();
  }

  /** Says that a stream has ended or could not be opened, with REASON_UNSPECIFIED if none is known. */
  public void ended(long now, int streamNumber, Reason reason) {
    begin(now);
    if (!isOpen(streamNumber)) {
      return;
    }
    if (Reasons.isRetryable(reason) || reason == REASON_LIMIT_EXCEEDED && state == State.HOLDING) {
      onFailure(now, reason);
    } else if (handedOver && (!releaseSent || Reasons.isLoss(reason))) {
      lose(reason);
      finish(Outcome.LOST, reason);
    } else if (state == State.RELEASING) {
      finish(Outcome.UNAVAILABLE, reason);
    } else if (reason == REASON_LEASE_EXPIRED || reason == REASON_ZNODE_DELETED) {
      askAgain(now, reason);
    } else {
      finish(reason == REASON_REVOKED ? Outcome.LOST : Outcome.REFUSED, reason);
    }
  }

  /** Returns when {@link #wake} is next needed, or NEVER. */
  public long wakeAt() {
    return state == State.DONE ? NEVER : min(min(limit, retryAt), min(stream.silentAt, heartbeatAt()));
  }

  /** Says whether the caller may use the lock. */
  public boolean held(long now) {
    return state == State.HOLDING && now < deadline;
  }

  /** Returns when the latest promise ends. */
  public long deadline() {
    return deadline;
  }

  /** Returns the first grant, with the tokens. It is fixed once the caller has been told of it. */
  public Granted grant() {
    return grant;
  }

  /** Starts every input, so that nothing is believed after its time. */
  private void begin(long now) {
    if (now < limit) {
      return;
    }
    switch (state) {
      case CONFIRMING -> {
        verdict = Outcome.UNAVAILABLE;
        startReleasing(now);
      }
      case HOLDING -> {
        lose(REASON_LEASE_EXPIRED);
        finish(Outcome.LOST, REASON_LEASE_EXPIRED);
      }
      case LOST, RELEASING -> finish(Outcome.UNAVAILABLE, REASON_UNSPECIFIED);
      default -> { }
    }
  }

  // What the broker says.

  private void onQueued(int position) {
    if (handedOver) {
      return;
    }
    onServed();
    if (state == State.WAITING) {
      effects.queued(position);
    }
  }

  private void onGranted(long now, Granted granted) {
    boolean anotherHold = grant == null || granted.getFencingToken() != grant.getFencingToken();
    if (handedOver && anotherHold) {
      // Someone else may have come between.
      lose(REASON_LEASE_EXPIRED);
      finish(Outcome.LOST, REASON_LEASE_EXPIRED);
      return;
    }
    onServed();
    stream.granted = true;
    if (anotherHold) {
      grant = granted;
      deadline = 0;
    }
    if (state == State.WAITING) {
      state = State.CONFIRMING;
      limit = max(waitEnd, after(now, ttl));
    }
    onPromise(now, granted.getPromise());
    if (state == State.CONFIRMING) {
      heartbeat(now);
    }
    onDowngraded(); // A resume that follows a downgrade asks for a shared hold.
  }

  private void onServed() {
    stream.heard();
    stream.served = true;
    reached = true;
  }

  private void onRenewed(long now, Promise promise) {
    if (stream.granted) {
      stream.heard();
      onPromise(now, promise);
    } else if (!handedOver) {
      stream.heard();
    }
  }

  private void onPromise(long now, Promise promise) {
    long sentAt = stream.answer(promise.getHeartbeat());
    if (sentAt == Stream.UNKNOWN || !promise.hasValidFor() || state == State.LOST) {
      return;
    }
    validFor = min(Time.fromProto(promise.getValidFor()), ttl);
    boolean extended = sentAt + validFor > deadline;
    if (extended) {
      deadline = sentAt + validFor;
    }
    if (state == State.CONFIRMING && deadline > now && deadline - now >= validFor / 2) {
      state = State.HOLDING;
      handedOver = true;
      limit = deadline;
      effects.granted();
    } else if (state == State.HOLDING && extended) {
      limit = deadline;
      effects.extended();
    }
  }

  private void onDowngraded() {
    if (state == State.HOLDING && downgrade == Downgrade.SENT) {
      downgrade = Downgrade.CONFIRMED;
      effects.downgraded();
    }
  }

  private void onLost(long now, Reason reason) {
    stream.heard();
    if (handedOver || state == State.RELEASING) {
      lose(reason);
      if (!Reasons.awaitsAcknowledgement(reason)) {
        finish(Outcome.LOST, reason);
      }
    } else if (reason == REASON_REVOKED) {
      lose(reason);
      startReleasing(now);
    } else {
      if (stream.granted && Reasons.awaitsAcknowledgement(reason)) {
        effects.send(RELEASE);
      }
      askAgain(now, reason);
    }
  }

  private void onReleased() {
    if (releaseSent) {
      finish(Outcome.RELEASED, REASON_UNSPECIFIED);
    }
  }

  private void onMove(long now) {
    if (!releaseSent) {
      reached = true;
      onFailure(now, REASON_UNSPECIFIED);
    }
  }

  // The search for a broker.

  private void onSilence(long now) {
    // A late wake-up means that this process was paused, and the answer may lie unread.
    if (now - stream.silentAt > PAUSE_SIGN && !stream.excused) {
      stream.excused = true;
      stream.silentAt = now + patience(now);
      return;
    }
    close(true);
    onFailure(now, REASON_UNSPECIFIED);
  }

  /** Moves on from a stream that is of no more use. */
  private void onFailure(long now, Reason reason) {
    if (releaseSent || state == State.LOST) {
      finish(Outcome.UNAVAILABLE, reason);
      return;
    }
    close(false);
    if (stream.served || stream.answered && reason != REASON_NO_ZOOKEEPER) {
      searchAfresh();
    }
    if (failuresInRound == 0 && failedRounds == 0) {
      failingSince = now;
    }
    int addresses = effects.addresses();
    address = (address + 1) % addresses;
    if (++failuresInRound < addresses) {
      open(now);
      return;
    }

    long giveUpAt = handedOver ? deadline : min(waitEnd, after(failingSince, ttl));
    if (!reached || now >= giveUpAt) {
      finish(Outcome.UNAVAILABLE, reason);
      return;
    }
    retryAt = min(now + Time.backoff(failedRounds++, effects.random()), giveUpAt);
    failuresInRound = 0;
  }

  /** Starts over for a waiter whose request is gone. */
  private void askAgain(long now, Reason reason) {
    if (now >= waitEnd) {
      finish(Outcome.UNAVAILABLE, reason);
      return;
    }
    close(false);
    state = State.WAITING;
    limit = NEVER;
    leaseId = ByteString.copyFrom(effects.newLeaseId());
    attempts = 0;
    grant = null;
    deadline = 0;
    validFor = ttl;
    searchAfresh();
    retryAt = now + Time.backoff(0, effects.random());
  }

  private void searchAfresh() {
    reached = true;
    failuresInRound = 0;
    failedRounds = 0;
  }

  // The stream.

  private boolean isOpen(int streamNumber) {
    return stream.open && streamNumber == stream.number;
  }

  private void open(long now) {
    retryAt = NEVER;
    stream = new Stream(stream == null ? 1 : stream.number + 1, now);
    if (handedOver) {
      stream.silentAt = now + patience(now);
    }
    effects.open(stream.number, address, firstMessage(now));
    attempts++;
  }

  private AcquireRequest.Builder firstMessage(long now) {
    AcquireRequest.Builder first = request.toBuilder().setLeaseId(leaseId);
    if (stream.number > 1 && request.hasWait()) {
      first.setWait(Time.toProto(max(waitEnd - now, 0)));
    }
    if (attempts > 0) {
      Resume.Builder resume = Resume.newBuilder().setAttempt(attempts);
      if (grant != null) {
        resume.setTicket(grant.getTicket()).setRemaining(Time.toProto(max(deadline - now, MILLISECOND)));
      }
      first.setResume(resume);
    }
    if (downgrade == Downgrade.SENT || downgrade == Downgrade.CONFIRMED) {
      first.setMode(Mode.MODE_SHARED);
    }
    return first;
  }

  private void heartbeat(long now) {
    effects.send(AcquireRequest.newBuilder().setHeartbeat(stream.nextHeartbeat(now)).build());
    if (stream.silentAt == NEVER) {
      stream.silentAt = now + patience(now);
    }
  }

  private long heartbeatAt() {
    if (!stream.open || releaseSent || state == State.LOST) {
      return NEVER;
    }
    long interval = min(max(min(ttl, validFor) / 4, MIN_INTERVAL), MAX_INTERVAL);
    return stream.lastSentAt() + (stream.answered ? interval : min(interval, PROBE_AFTER));
  }

  /** Returns how long a message sent now may go unanswered. */
  private long patience(long now) {
    long patience = min(ttl / 4, MAX_PATIENCE);
    if (handedOver) {
      patience = min(patience, (deadline - now) / 2);
    }
    return max(patience, reached || stream.answered ? MIN_PATIENCE : FIRST_PATIENCE);
  }

  /** Sends what the caller has asked for, if the stream is fit for it. */
  private void sendPending() {
    if (!stream.open || releaseSent) {
      return;
    }
    if (state == State.RELEASING && (stream.answered || attempts == 1)) {
      releaseSent = true;
      stream.silentAt = NEVER;
      effects.send(RELEASE);
    } else if (state == State.HOLDING && downgrade == Downgrade.ASKED && stream.answered) {
      downgrade = Downgrade.SENT;
      effects.send(DOWNGRADE);
    }
  }

  private void close(boolean silent) {
    if (stream.open) {
      stream.open = false;
      stream.silentAt = NEVER;
      effects.close(silent);
    }
  }

  // Endings.

  private void startReleasing(long now) {
    state = State.RELEASING;
    limit = handedOver ? max(deadline, now + RELEASE_GRACE) : now + WITHDRAW_GRACE;
    sendPending();
  }

  /** Settles the outcome, and tells a caller that is using the lock. */
  private void lose(Reason reason) {
    if (verdict == null) {
      verdict = Outcome.LOST;
      verdictReason = reason;
    }
    if (state == State.HOLDING) {
      state = State.LOST;
      stream.silentAt = NEVER;
      effects.lost(reason);
    }
  }

  private void finish(Outcome outcome, Reason reason) {
    close(false);
    state = State.DONE;
    if (verdict == null) {
      effects.done(outcome, reason);
    } else {
      effects.done(verdict, verdictReason);
    }
  }
}
