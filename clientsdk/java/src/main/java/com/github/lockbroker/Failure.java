package com.github.lockbroker;

import com.github.lockbroker.protocol.Time;
import com.github.lockbroker.v1.Contender;
import com.github.lockbroker.v1.Deadlock;
import com.github.lockbroker.v1.DeadlockStep;
import com.github.lockbroker.v1.LockState;
import com.github.lockbroker.v1.Reason;
import com.google.protobuf.Any;
import com.google.protobuf.InvalidProtocolBufferException;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.protobuf.StatusProto;
import java.util.List;

/**
 * What went wrong, not yet as an exception. Each caller gets an exception of its own, so that the
 * stack trace is the caller's, and try-with-resources never has one suppress itself.
 */
record Failure(ErrorKind kind, Reason reason, String message, Throwable cause, List<Contender> holders,
    List<DeadlockStep> cycle, long retryAfter) {
  static final Failure CLOSED = of(ErrorKind.CLOSED, "the lockbroker client is closed");
  static final Failure EXITING = of(ErrorKind.CLOSED, "the JVM is exiting");
  static final Failure SILENT = unavailable("no answer");

  private static final Metadata.Key<String> REASON =
      Metadata.Key.of("lockbroker-reason", Metadata.ASCII_STRING_MARSHALLER);
  private static final Metadata.Key<String> RETRY_AFTER =
      Metadata.Key.of("lockbroker-retry-after-ms", Metadata.ASCII_STRING_MARSHALLER);

  Failure(ErrorKind kind, Reason reason, String message, Throwable cause) {
    this(kind, reason, message, cause, List.of(), List.of(), 0);
  }

  static Failure of(ErrorKind kind, String message) {
    return new Failure(kind, Reason.REASON_UNSPECIFIED, message, null);
  }

  static Failure unavailable(String message) {
    return of(ErrorKind.UNAVAILABLE, message);
  }

  static Failure invalid(String message) {
    return of(ErrorKind.INVALID, message);
  }

  static Failure released(String name) {
    return of(ErrorKind.RELEASED, "lock " + Text.quote(name) + " was released");
  }

  static Failure lost(String name, Reason reason, String why) {
    return new Failure(ErrorKind.LOST, reason, "lock " + Text.quote(name) + " was lost: " + why, null);
  }

  static String describeLoss(Reason reason) {
    return switch (reason) {
      case REASON_LEASE_EXPIRED -> "its lease ran out";
      case REASON_REVOKED -> "it was revoked";
      case REASON_ZNODE_DELETED -> "its znode was deleted";
      case REASON_SESSION_LOST -> "the broker's ZooKeeper session ended";
      case REASON_BROKER_STOPPING -> "the broker stopped";
      default -> "the broker ended its lease with " + reason;
    };
  }

  /** Reads how a call ended. With no known reason that came from gRPC or a proxy: unavailable. */
  static Failure fromStatus(Status status, Metadata trailers) {
    Reason reason = reason(trailers.get(REASON));
    String message = status.getDescription() == null ? "the call ended: " + status.getCode() : status.getDescription();
    if (status.getCause() != null && status.getCause().getMessage() != null) {
      message += ": " + status.getCause().getMessage();
    }
    if (reason == Reason.REASON_BUSY) {
      return fromChannel(busyDetails(status, trailers).setReason(reason).setMessage(message).build());
    }
    String millis = trailers.get(RETRY_AFTER);
    boolean delayed = millis != null && millis.matches("\\d{1,12}");
    long retryAfter = delayed ? Math.max(Long.parseLong(millis), 1) * Time.MILLISECOND : 0;
    return new Failure(kind(reason), reason, message, status.getCause(), List.of(), List.of(), retryAfter);
  }

  static Failure fromChannel(com.github.lockbroker.v1.Failure failure) {
    Reason reason = failure.getReason() == Reason.UNRECOGNIZED ? Reason.REASON_UNSPECIFIED : failure.getReason();
    List<Contender> holders = failure.getLock().getHoldersList();
    String message = failure.getMessage();
    if (!holders.isEmpty() && !failure.hasDeadlock()) {
      int others = failure.getLock().getHolderCount() - 1;
      message += ", held by " + Text.quote(holders.get(0).getOwner()) + (others > 0 ? " and " + others + " more" : "");
    }
    long retryAfter = failure.hasRetryAfter() ? Math.max(Time.fromProto(failure.getRetryAfter()), Time.MILLISECOND) : 0;
    return new Failure(kind(reason), reason, message, null, holders, failure.getDeadlock().getCycleList(), retryAfter);
  }

  /** Says whether this is a refusal that will pass. */
  boolean isOverload() {
    return kind == ErrorKind.LIMIT && retryAfter > 0;
  }

  LockbrokerException toException() {
    return switch (kind) {
      case BUSY -> cycle.isEmpty() ? new LockBusyException(this) : new DeadlockException(this);
      case LOST -> new LockLostException(this);
      case UNAVAILABLE -> new BrokerUnavailableException(this);
      case INVALID -> new InvalidRequestException(this);
      case DENIED -> new PermissionDeniedException(this);
      case MISMATCH -> new KindMismatchException(this);
      case LIMIT -> new LimitExceededException(this);
      case INTERNAL -> new BrokerFaultException(this);
      case CLOSED -> new ClientClosedException(this);
      case RELEASED -> new LeaseReleasedException(this);
    };
  }

  private static com.github.lockbroker.v1.Failure.Builder busyDetails(Status status, Metadata trailers) {
    var failure = com.github.lockbroker.v1.Failure.newBuilder();
    try {
      for (Any detail : StatusProto.fromStatusAndTrailers(status, trailers).getDetailsList()) {
        if (detail.is(LockState.class)) {
          failure.setLock(detail.unpack(LockState.class));
        } else if (detail.is(Deadlock.class)) {
          failure.setDeadlock(detail.unpack(Deadlock.class));
        }
      }
    } catch (InvalidProtocolBufferException | IllegalArgumentException ignored) {
      // It is busy all the same.
    }
    return failure;
  }

  private static Reason reason(String name) {
    var known = name == null ? null : Reason.getDescriptor().findValueByName(name);
    return known == null ? Reason.REASON_UNSPECIFIED : Reason.valueOf(known);
  }

  private static ErrorKind kind(Reason reason) {
    return switch (reason) {
      case REASON_BUSY -> ErrorKind.BUSY;
      case REASON_INVALID_REQUEST -> ErrorKind.INVALID;
      case REASON_LIMIT_EXCEEDED -> ErrorKind.LIMIT;
      case REASON_KIND_MISMATCH -> ErrorKind.MISMATCH;
      case REASON_UNAUTHENTICATED, REASON_DENIED -> ErrorKind.DENIED;
      case REASON_INTERNAL -> ErrorKind.INTERNAL;
      default -> ErrorKind.UNAVAILABLE;
    };
  }
}
