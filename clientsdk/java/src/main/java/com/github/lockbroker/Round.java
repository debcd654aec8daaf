package com.github.lockbroker;

import com.github.lockbroker.protocol.Reasons;
import com.github.lockbroker.protocol.Time;
import com.github.lockbroker.transport.Call;
import com.github.lockbroker.transport.Endpoint;
import com.github.lockbroker.transport.Ranking;
import com.github.lockbroker.transport.Trace;
import com.github.lockbroker.v1.Reason;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;

/** Puts a request to each broker in turn, until a subclass has had enough. It lives on the loop. */
abstract class Round<Q, R> implements Session.Work, Call.Listener<R> {
  /** How long one broker has to send its first answer, and how long overloaded ones are waited for. */
  private static final long ANSWER_TIMEOUT = TimeUnit.SECONDS.toNanos(10);

  final Session session;
  private final MethodDescriptor<Q, R> method;
  private final Q request;
  private final boolean repeatable;
  private final Failures failures = new Failures();
  private final Ranking ranking;
  private final Trace trace = Trace.current();
  private final List<Endpoint> tried = new ArrayList<>();
  private final long giveUpAt;

  private Endpoint endpoint;
  private Call<Q, R> call;
  private Future<?> timer;
  private int failedRounds;

  /** A request that is not repeatable goes to no other broker once it may have arrived. */
  Round(Session session, String name, MethodDescriptor<Q, R> method, Q request, boolean repeatable) {
    this.session = session;
    this.method = method;
    this.request = request;
    this.repeatable = repeatable;
    ranking = name.isEmpty() ? session.ownRanking : new Ranking(List.of(name));
    giveUpAt = session.loop.now() + ANSWER_TIMEOUT;
  }

  /** Takes a response. It calls worked, and perhaps finish, or else tryNext. */
  abstract void onAnswer(R response);

  /** Takes the failure that ends the work. */
  abstract void onFailure(Failure failure);

  /** Says whether to go on, however long no broker will do. */
  boolean persists() {
    return false;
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
    tried.clear();
    failures.clear();
    open();
  }

  @Override
  public final CompletableFuture<?> abandon() {
    fail(Failure.CLOSED);
    return CompletableFuture.completedFuture(null);
  }

  @Override
  public final void onMessage(R response) {
    timer.cancel(false);
    if (method.getType() == MethodDescriptor.MethodType.UNARY) {
      call.expectEnd();
    }
    onAnswer(response);
  }

  @Override
  public final void onEnd(Status status, Metadata trailers) {
    Failure failure = Failure.fromStatus(status, trailers);
    if (Reasons.isRetryable(failure.reason()) || failure.isOverload()) {
      tryNext(failure);
    } else {
      session.report(endpoint, failure);
      fail(failure);
    }
  }

  final void worked() {
    session.brokers.worked(endpoint);
    failedRounds = 0;
  }

  final void tryNext(Failure failure) {
    boolean mayRepeat = repeatable || failure.isOverload() || !call.mayHaveArrived();
    hangUp(failure == Failure.SILENT);
    failures.add(endpoint, failure);
    session.report(endpoint, failure);
    if (!mayRepeat) {
      fail(failures.unavailable(Reason.REASON_UNSPECIFIED));
    } else if (tried.size() < session.brokers.count()) {
      open();
    } else {
      endRound();
    }
  }

  final void finish() {
    hangUp(false);
    session.remove(this);
  }

  final void fail(Failure failure) {
    onFailure(failure);
    finish();
  }

  private void endRound() {
    Optional<Failure> overload = failures.overload();
    long delay = overload.map(Failure::retryAfter).orElse(0L);
    long left = persists() ? Time.NEVER : giveUpAt - session.loop.now();
    if (persists() || overload.isPresent() && delay < left) {
      double random = ThreadLocalRandom.current().nextDouble();
      long pause = Math.max(Time.backoff(failedRounds++, random), Time.jittered(delay, random));
      // Half of the time to spare is kept for the next round.
      timer = session.loop.after(Math.min(pause, delay / 2 + left / 2), this::start);
    } else {
      fail(overload.orElseGet(() -> failures.unavailable(Reason.REASON_UNSPECIFIED)));
    }
  }

  private void open() {
    endpoint = session.brokers.choose(ranking, tried);
    tried.add(endpoint);
    call = new Call<>(endpoint, method, false, trace, this);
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
