package com.github.lockbroker;

import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.util.List;
import java.util.function.Function;

/** A call about a lease that has no stream. It is safe to repeat, and by default rides out a short outage. */
class HandleCall<Q, R, T> extends Query<Q, R, T> {
  private static final Failure TOO_OLD =
      Failure.invalid("the broker is too old for leases that outlive their process, and needs an upgrade");

  private boolean once;

  HandleCall(Session session, List<String> names, MethodDescriptor<Q, R> method, Q request, Function<R, T> read) {
    super(session, names, method, request, true, read);
  }

  /** Limits it to one round, for a caller that has its own pace. */
  final HandleCall<Q, R, T> once() {
    once = true;
    return this;
  }

  @Override
  long giveUpAt(boolean overloaded) {
    return once ? 0 : super.giveUpAt(overloaded || session.brokers.hasReached());
  }

  @Override
  public final void onEnd(Status status, Metadata trailers) {
    if (status.getCode() == Status.Code.UNIMPLEMENTED) {
      passOver(TOO_OLD, false);
    } else {
      super.onEnd(status, trailers);
    }
  }

  @Override
  final void endRound() {
    if (failures.areAll(TOO_OLD)) {
      fail(TOO_OLD);
    } else {
      super.endRound();
    }
  }
}
