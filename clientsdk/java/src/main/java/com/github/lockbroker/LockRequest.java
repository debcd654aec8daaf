package com.github.lockbroker;

import com.github.lockbroker.protocol.Time;
import com.github.lockbroker.v1.AcquireLeaseRequest;
import com.github.lockbroker.v1.AcquireRequest;
import com.github.lockbroker.v1.Campaign;
import com.github.lockbroker.v1.Mode;
import com.github.lockbroker.v1.Policy;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;

/**
 * What to lock, and how. By default that is fair and exclusive, and waits without limit. A request is
 * immutable and can be reused. A bad value throws {@link InvalidRequestException}.
 */
public final class LockRequest {
  private static final int MAX_NAMES = 64;

  private final AcquireRequest message;
  private final boolean hasOwner;
  /** Null leaves it to the client. */
  private final Boolean failOnDeadlock;
  private final IntConsumer onPosition;

  private LockRequest(AcquireRequest message, boolean hasOwner, Boolean failOnDeadlock, IntConsumer onPosition) {
    this.message = message;
    this.hasOwner = hasOwner;
    this.failOnDeadlock = failOnDeadlock;
    this.onPosition = onPosition;
  }

  /** Asks for one name: any text of 1 to 512 bytes. */
  public static LockRequest of(String name) {
    return new LockRequest(AcquireRequest.newBuilder().setName(Text.name(name)).build(), false, null, null);
  }

  /** Asks for up to 64 names, all or none. Their order cannot cause a deadlock. */
  public static LockRequest ofAll(List<String> names) {
    require(!names.isEmpty(), "names is empty");
    require(names.size() <= MAX_NAMES, "there are " + names.size() + " names, and the limit is " + MAX_NAMES);
    names.forEach(Text::name);
    return new LockRequest(AcquireRequest.newBuilder().addAllNames(names).build(), false, null, null);
  }

  /** Makes the name an election. Followers see the value for as long as the lease is held. */
  public LockRequest campaign(String value) {
    return with(message.toBuilder().setCampaign(Campaign.newBuilder().setValue(Text.value(value))));
  }

  /** Asks to hold the lock together with other shared holders. */
  public LockRequest shared() {
    return with(message.toBuilder().setMode(Mode.MODE_SHARED));
  }

  /** Gives up first come, first served, for speed under contention. */
  public LockRequest unfair() {
    return with(message.toBuilder().setPolicy(Policy.POLICY_UNFAIR));
  }

  /** Makes the name a semaphore with at most this many holders. All contenders must agree. */
  public LockRequest permits(int permits) {
    require(permits > 0, "permits must be above zero");
    return with(message.toBuilder().setPermits(permits));
  }

  /**
   * Limits the wait, after which the lock is busy, or unavailable if the brokers are. Zero tries once. The
   * broker keeps this time, so one that has gone silent adds some seconds. For a hard limit, time the future out.
   */
  public LockRequest waitAtMost(Duration wait) {
    require(!wait.isNegative(), "wait must not be negative");
    return with(message.toBuilder().setWait(toProto(wait)));
  }

  /**
   * Sets how long the lock outlives a holder that has gone silent, which is also how long the holder
   * can be without a broker. It does not limit the hold.
   */
  public LockRequest ttl(Duration ttl) {
    return with(message.toBuilder().setTtl(checkTtl(ttl)));
  }

  /**
   * Keeps the lock taken until this long after the grant, even if it is released sooner or its holder dies. So a job
   * that several hosts start at about the same time runs once.
   */
  public LockRequest minHold(Duration hold) {
    require(!hold.isNegative(), "minHold must not be negative");
    return with(hold.isZero() ? message.toBuilder().clearMinHold() : message.toBuilder().setMinHold(toProto(hold)));
  }

  /** Has the lock lost this long after the grant, so that a holder that hangs cannot keep it. Zero is no limit. */
  public LockRequest maxHold(Duration hold) {
    require(!hold.isNegative(), "maxHold must not be negative");
    return with(hold.isZero() ? message.toBuilder().clearMaxHold() : message.toBuilder().setMaxHold(toProto(hold)));
  }

  /**
   * Promises that this thread's leases from {@code acquire} stay held while this request waits, also if it is
   * asynchronous. A deadlock through them then ends in a {@link DeadlockException}, and is not only logged.
   */
  public LockRequest failOnDeadlock(boolean on) {
    return new LockRequest(message, hasOwner, on, onPosition);
  }

  /** Sets the text that others see when they ask who holds the lock. */
  public LockRequest owner(String owner) {
    return new LockRequest(message.toBuilder().setOwner(Text.owner(owner)).build(), true, failOnDeadlock, onPosition);
  }

  /**
   * Reports the waiter's place as it changes: 1 is next, and 0 is any place if unfair. Reports come
   * one at a time on a worker thread, and a slow listener is told only the latest.
   */
  public LockRequest onPosition(IntConsumer listener) {
    return new LockRequest(message, hasOwner, failOnDeadlock, Objects.requireNonNull(listener));
  }

  AcquireRequest message() {
    return message;
  }

  AcquireRequest message(long maxTtl) {
    boolean tooLong = Time.fromProto(message.getTtl()) > maxTtl;
    return tooLong ? message.toBuilder().setTtl(Time.toProto(maxTtl)).build() : message;
  }

  /** Returns the message for a handle, without its wait. That lock is fair whatever was asked for. */
  AcquireLeaseRequest.Builder leaseMessage() {
    AcquireLeaseRequest.Builder lease = AcquireLeaseRequest.newBuilder().setName(message.getName())
        .addAllNames(message.getNamesList()).setTtl(message.getTtl()).setOwner(message.getOwner())
        .setMode(message.getMode()).setPermits(message.getPermits());
    if (message.hasCampaign()) {
      lease.setCampaign(message.getCampaign());
    }
    if (message.hasMinHold()) {
      lease.setMinHold(message.getMinHold());
    }
    return message.hasMaxHold() ? lease.setMaxHold(message.getMaxHold()) : lease;
  }

  /** Returns the request, checked as a whole, and with a client's defaults for what it leaves out. */
  LockRequest complete(Defaults defaults) {
    require(!message.hasMaxHold() || Time.fromProto(message.getMinHold()) <= Time.fromProto(message.getMaxHold()),
        "minHold must not be above maxHold");
    AcquireRequest.Builder filled = message.toBuilder().setTtl(message.hasTtl() ? message.getTtl() : defaults.ttl());
    if (!hasOwner) {
      filled.setOwner(defaults.owner().get());
    }
    boolean fail = failOnDeadlock == null ? defaults.failOnDeadlock() : failOnDeadlock;
    return new LockRequest(filled.build(), true, fail, onPosition);
  }

  /** For a complete request. */
  boolean failsOnDeadlock() {
    return failOnDeadlock;
  }

  boolean isTry() {
    return message.hasWait() && Time.fromProto(message.getWait()) == 0;
  }

  List<String> names() {
    return message.getNamesCount() > 0 ? message.getNamesList() : List.of(message.getName());
  }

  String name() {
    return names().get(0);
  }

  IntConsumer positionListener() {
    return onPosition;
  }

  static com.google.protobuf.Duration checkTtl(Duration ttl) {
    require(!ttl.isNegative() && !ttl.isZero(), "ttl must be above zero");
    return toProto(ttl);
  }

  private LockRequest with(AcquireRequest.Builder changed) {
    return new LockRequest(changed.build(), hasOwner, failOnDeadlock, onPosition);
  }

  private static com.google.protobuf.Duration toProto(Duration span) {
    return Time.toProto(TimeUnit.NANOSECONDS.convert(span));
  }

  private static void require(boolean ok, String otherwise) {
    if (!ok) {
      throw Failure.invalid(otherwise).toException();
    }
  }
}
