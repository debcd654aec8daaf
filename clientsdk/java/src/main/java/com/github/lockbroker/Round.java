package com.github.lockbroker;

import com.github.lockbroker.protocol.Reasons;
import com.github.lockbroker.transport.Call;
import com.github.lockbroker.transport.Endpoint;
import com.github.lockbroker.v1.Reason;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** Puts a request to each broker in turn, until a subclass has had enough. It lives on the loop. */
abstract class Round<Q, R> implements Session.Work, Call.Listener<R> {
  /** How long one broker has to send its first answer. */
  private static final long ANSWER_TIMEOUT = TimeUnit.SECONDS.toNanos(10);

  final Session session;
  private final MethodDescriptor<Q, R> method;
  private final Q request;
  private final boolean repeatable;
  private final Failures failures = new Failures();

  private List<Endpoint> endpoints;
  private int first;
  private int tried;
  private Endpoint endpoint;
  private Call<Q, R> call;
  private Future<?> timer;

  /** A request that is not repeatable goes to no other broker once it may have arrived. */
  Round(Session session, MethodDescriptor<Q, R> method, Q request, boolean repeatable) {
    this.session = session;
    this.method = method;
    this.request = request;
    this.repeatable = repeatable;
  }

  /** Takes a response. It may call finish, or tryNext. */
  abstract void onAnswer(R response);

  /** Takes the failure that ends the work. */
  abstract void onFailure(Failure failure);

  /** Is told that no broker would do. */
  void onUnavailable(Failure failure) {
    fail(failure);
  }

  final void submit() {
    if (!session.submit(this)) {
      onFailure(Failure.CLOSED);
    }
  }

  /** Stops the work, from any thread, and tells nobody. */
  final void cancel() {
    session.loop.post(this::finish);
  }

  @Override
  public final void start() {
    endpoints = session.brokers.endpoints();
    first = session.brokers.first();
    tried = 0;
    failures.clear();
    open();
  }

  @Override
  public final void abandon() {
    fail(Failure.CLOSED);
  }

  @Override
  public final void onMessage(R response) {
    if (timer.cancel(false)) {
      session.brokers.prefer(endpoint);
    }
    if (method.getType() == MethodDescriptor.MethodType.UNARY) {
      call.expectEnd();
    }
    onAnswer(response);
  }

  @Override
  public final void onEnd(Status status, Metadata trailers) {
    Failure failure = Failure.fromStatus(status, trailers);
    if (Reasons.isRetryable(failure.reason())) {
      tryNext(failure);
    } else {
      fail(failure);
    }
  }

  final void tryNext(Failure failure) {
    boolean mayRepeat = repeatable || !call.mayHaveArrived();
    hangUp(failure == Failure.SILENT);
    failures.add(endpoint, failure);
    session.brokers.refresh();
    if (mayRepeat && tried < endpoints.size()) {
      open();
    } else {
      onUnavailable(failures.unavailable(Reason.REASON_UNSPECIFIED));
    }
  }

  final void startAgainAfter(long pause) {
    timer = session.loop.after(pause, this::start);
  }

  final void finish() {
    hangUp(false);
    session.remove(this);
  }

  final void fail(Failure failure) {
    onFailure(failure);
    finish();
  }

  private void open() {
    endpoint = endpoints.get((first + tried++) % endpoints.size());
    call = new Call<>(endpoint, method, false, this);
    call.send(request, true);
    timer = session.loop.after(ANSWER_TIMEOUT, () -> tryNext(Failure.SILENT));
  }

  private void hangUp(boolean silent) {
    if (timer != null) {
      timer.cancel(false);
    }
    if (call != null) {
      call.close(silent);
      call = null;
    }
  }
}
