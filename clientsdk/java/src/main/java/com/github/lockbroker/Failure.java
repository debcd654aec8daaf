package com.github.lockbroker;

import com.github.lockbroker.v1.Contender;
import com.github.lockbroker.v1.Reason;
import io.grpc.Metadata;
import io.grpc.Status;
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
    String message = status.getDescription() == null ? "the call ended: " + status.getCode() : status.getDescription();
    if (status.getCause() != null && status.getCause().getMessage() != null) {
      message += ": " + status.getCause().getMessage();
    }
    return new Failure(type(reason, List.of()), reason, message, status.getCause());
  }

  static Failure fromChannel(com.github.lockbroker.v1.Failure failure) {
    Reason reason = failure.getReason() == Reason.UNRECOGNIZED ? Reason.REASON_UNSPECIFIED : failure.getReason();
    return new Failure(type(reason, failure.getLock().getHoldersList()), reason, failure.getMessage(), null);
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

  private static Function<Failure, LockbrokerException> type(Reason reason, List<Contender> holders) {
    return switch (reason) {
      case REASON_BUSY -> failure -> new LockBusyException(failure, holders);
      case REASON_INVALID_REQUEST -> InvalidRequestException::new;
      case REASON_LIMIT_EXCEEDED -> LimitExceededException::new;
      case REASON_KIND_MISMATCH -> KindMismatchException::new;
      case REASON_UNAUTHENTICATED, REASON_DENIED -> PermissionDeniedException::new;
      case REASON_INTERNAL -> BrokerFaultException::new;
      default -> BrokerUnavailableException::new;
    };
  }
}
