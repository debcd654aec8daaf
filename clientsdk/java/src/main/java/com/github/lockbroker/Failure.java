package com.github.lockbroker;

import com.github.lockbroker.v1.Contender;
import com.github.lockbroker.v1.LockState;
import com.github.lockbroker.v1.Reason;
import com.google.protobuf.Any;
import com.google.protobuf.InvalidProtocolBufferException;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.protobuf.StatusProto;
import java.util.List;
import java.util.function.Function;

/**
 * What went wrong, not yet as an exception. Each caller gets an exception of its own, so that the
 * stack trace is the caller's, and try-with-resources never has one suppress itself.
 */
record Failure(Function<Failure, LockbrokerException> type, Reason reason, String message, Throwable cause) {
  static final Failure CLOSED = of(ClientClosedException::new, "the lockbroker client is closed");
  static final Failure SILENT = unavailable("no answer");

  private static final Metadata.Key<String> REASON =
      Metadata.Key.of("lockbroker-reason", Metadata.ASCII_STRING_MARSHALLER);

  static Failure unavailable(String message) {
    return of(BrokerUnavailableException::new, message);
  }

  static Failure invalid(String message) {
    return of(InvalidRequestException::new, message);
  }

  static Failure lost(String name, Reason reason, String why) {
    return new Failure(LockLostException::new, reason, "lock \"" + name + "\" was lost: " + why, null);
  }

  /** Reads how a call ended. With no known reason that came from gRPC or a proxy: unavailable. */
  static Failure fromStatus(Status status, Metadata trailers) {
    Reason reason = reason(trailers.get(REASON));
    Function<Failure, LockbrokerException> type = switch (reason) {
      case REASON_BUSY -> failure -> new LockBusyException(failure, holders(status, trailers));
      case REASON_INVALID_REQUEST -> InvalidRequestException::new;
      case REASON_LIMIT_EXCEEDED -> LimitExceededException::new;
      case REASON_KIND_MISMATCH -> KindMismatchException::new;
      case REASON_UNAUTHENTICATED, REASON_DENIED -> PermissionDeniedException::new;
      case REASON_INTERNAL -> BrokerFaultException::new;
      default -> BrokerUnavailableException::new;
    };
    String message = status.getDescription() == null ? "the call ended: " + status.getCode() : status.getDescription();
    if (status.getCause() != null && status.getCause().getMessage() != null) {
      message += ": " + status.getCause().getMessage();
    }
    return new Failure(type, reason, message, status.getCause());
  }

  LockbrokerException toException() {
    return type.apply(this);
  }

  private static Failure of(Function<Failure, LockbrokerException> type, String message) {
    return new Failure(type, Reason.REASON_UNSPECIFIED, message, null);
  }

  private static Reason reason(String name) {
    var known = name == null ? null : Reason.getDescriptor().findValueByName(name);
    return known == null ? Reason.REASON_UNSPECIFIED : Reason.valueOf(known);
  }

  private static List<Contender> holders(Status status, Metadata trailers) {
    try {
      for (Any detail : StatusProto.fromStatusAndTrailers(status, trailers).getDetailsList()) {
        if (detail.is(LockState.class)) {
          return detail.unpack(LockState.class).getHoldersList();
        }
      }
    } catch (InvalidProtocolBufferException | IllegalArgumentException ignored) {
      // The lock is busy all the same.
    }
    return List.of();
  }
}
