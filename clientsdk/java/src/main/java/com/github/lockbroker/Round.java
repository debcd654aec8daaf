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
  static final long ANSWER_TIMEOUT = TimeUnit.SECONDS.toNanos(10);

  final Session session;
  final Q request;
  final long madeAt;
  final Failures failures = new Failures();
  private final MethodDescriptor<Q, R> method;
  private final boolean repeatable;
  private final Ranking ranking;
  private final List<Endpoint> tried = new ArrayList<>();

  private Trace trace = Trace.current();
  private Endpoint endpoint;
  private Call<Q, R> call;
  private long sentAt;
  private Future<?> timer;
  private int failedRounds;

  /** A request that is not repeatable goes to no other broker once it may have arrived. */
  Round(Session session, List<String> names, MethodDescriptor<Q, R> method, Q request, boolean repeatable) {
    this.session = session;
    this.method = method;
    this.request = request;
    this.repeatable = repeatable;
    ranking = names.isEmpty() ? session.ownRanking : new Ranking(names);
    madeAt = session.loop.now();
  }

  /** Takes a response. It calls worked, and perhaps finish, or else tryNext. */
  abstract void onAnswer(R response);

  /** Takes the failure that ends the work. */
  abstract void onFailure(Failure failure);

  /** Returns the time until which a round that has failed is repeated. */
  long giveUpAt(boolean overloaded) {
    return overloaded ? madeAt + ANSWER_TIMEOUT : 0;
  }

  /** Returns what to send to the next broker. */
  Q attempt(long now) {
    return request;
  }

  /** Returns how long a call that is sent now may go unanswered, by a broker that answers others. */
  long patience(long now) {
    return ANSWER_TIMEOUT;
  }

  /** Is told of each call that is given up when it may have taken effect. */
  void onDoubt() {}

  final long sentAt() {
    return sentAt;
  }

  /** Starts it as a step of other work, which answers to the session for it. */
  final void startWithin(Trace callers) {
    trace = callers;
    start();
  }

  final void submit() {
    if (!session.submit(this)) {
      onFailure(Failure.CLOSED);
    }
  }

  /** Says whether a call is out that may have arrived. */
  final boolean awaitsAnswer() {
    return call != null && call.mayHaveArrived();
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
  public void onEnd(Status status, Metadata trailers) {
    Failure failure = Failure.fromStatus(status, trailers);
    if (Reasons.isRetryable(failure.reason()) || failure.isOverload()) {
      tryNext(failure);
    } else {
      session.report(endpoint, failure);
      hangUp(false);
      fail(failure);
    }
  }

  final void worked() {
    session.brokers.worked(endpoint);
    failedRounds = 0;
  }

  final void tryNext(Failure failure) {
    session.report(endpoint, failure);
    passOver(failure, !failure.isOverload() && call.mayHaveArrived());
  }

  /** Moves on, and holds nothing against the broker. */
  final void passOver(Failure failure, boolean inDoubt) {
    hangUp(failure == Failure.SILENT);
    failures.add(endpoint, failure);
    if (inDoubt) {
      onDoubt();
    }
    if (inDoubt && !repeatable) {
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

  void endRound() {
    Optional<Failure> overload = failures.overload();
    long delay = overload.map(Failure::retryAfter).orElse(0L);
    long left = giveUpAt(overload.isPresent()) - session.loop.now();
    if (delay < left) {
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
    sentAt = session.loop.now();
    call.send(attempt(sentAt), true);
    listen(Time.after(sentAt, patience(sentAt)), sentAt);
  }

  private void listen(long until, long from) {
    timer = session.loop.after(Math.min(until - from, Time.SECOND), () -> {
      long now = session.loop.now();
      if (now >= until || endpoint.wasSilentSince(sentAt)) {
        tryNext(Failure.SILENT);
      } else {
        listen(until, now);
      }
    });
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
