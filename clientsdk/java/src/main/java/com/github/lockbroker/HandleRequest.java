package com.github.lockbroker;

import com.github.lockbroker.protocol.Reasons;
import com.github.lockbroker.protocol.Time;
import com.github.lockbroker.transport.Trace;
import com.github.lockbroker.v1.AcquireLeaseRequest;
import com.github.lockbroker.v1.AcquireLeaseResponse;
import com.github.lockbroker.v1.AcquireRequest;
import com.github.lockbroker.v1.LockServiceGrpc;
import com.github.lockbroker.v1.Reason;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * The wait for a handle, on the loop. Nothing frees such a lease before its ttl is over. So when the caller does not
 * get it, this goes on until it has released whatever a broker may have granted.
 */
final class HandleRequest implements Session.Work {
  private static final long WITHDRAW_GRACE_SECONDS = 1;
  /** For the call that looks for a grant, and may make one. */
  private static final long SEARCH_TTL = 10 * Time.SECOND;

  private final Session session;
  private final LockRequest terms;
  private final Scopes.Held scope;
  private final Trace trace = Trace.current();
  private final boolean madeInExit = ExitHook.isExiting();
  private final Result<LeaseHandle> acquired;
  private final CompletableFuture<Void> done = new CompletableFuture<>();
  private final long waitEnd;

  /** When to stop undoing a request that was given up. */
  private long undoEnd = Time.NEVER;
  private Asking asking;
  private LeaseHandle granted;
  private Runnable stopStep = () -> { };

  HandleRequest(Session session, LockRequest terms, Scopes.Held scope) {
    this.session = session;
    this.terms = terms;
    this.scope = scope;
    acquired = new Result<>(session.loop.workers());
    AcquireRequest message = terms.message();
    waitEnd = message.hasWait() ? Time.after(session.loop.now(), Time.fromProto(message.getWait())) : Time.NEVER;
  }

  // For callers, on any thread.

  LeaseHandle await() throws InterruptedException {
    submit();
    try {
      return acquired.await();
    } catch (InterruptedException e) {
      cancel();
      done.copy().completeOnTimeout(null, WITHDRAW_GRACE_SECONDS, TimeUnit.SECONDS).join();
      throw e;
    }
  }

  CompletableFuture<LeaseHandle> toFuture() {
    submit();
    return acquired.toFuture(this::cancel);
  }

  private void submit() {
    if (!session.submit(this)) {
      acquired.fail(Failure.CLOSED);
      done.complete(null);
    }
  }

  private void cancel() {
    session.loop.post(() -> giveUp(Failure.CLOSED));
    acquired.then(LeaseHandle::releaseAsync, failure -> { }); // A grant may have crossed it.
  }

  // On the loop.

  @Override
  public void start() {
    granted = null;
    asking = new Asking(terms.leaseMessage().setLeaseId(UUID.randomUUID().toString()).build());
    run(asking, this::onGrant, this::onFailure);
  }

  @Override
  public CompletableFuture<?> abandon() {
    undoEnd = 0;
    giveUp(Failure.CLOSED);
    return done;
  }

  @Override
  public CompletableFuture<?> exit() {
    if (madeInExit) {
      return Session.Work.super.exit();
    }
    giveUp(Failure.EXITING);
    return done;
  }

  private void onGrant(AcquireLeaseResponse grant) {
    granted = new LeaseHandle(session, asking.request, grant, asking.sentAt());
    if (granted.isAmple()) {
      deliver();
    } else {
      run(granted.renewal(), renewed -> deliver(), this::onFailure);
    }
  }

  private void deliver() {
    acquired.succeed(granted);
    finish();
  }

  private void onFailure(Failure failure) {
    Reason reason = failure.reason();
    if (reason == Reason.REASON_REVOKED) {
      giveUp(Failure.lost(terms.name(), reason, Failure.describeLoss(reason)));
    } else if (Reasons.isLoss(reason) && session.loop.now() < waitEnd) { // Its place has gone, or its grant lapsed.
      pause(Time.backoff(0, 0), this::start);
    } else {
      asking.inDoubt &= reason != Reason.REASON_BUSY;
      giveUp(failure);
    }
  }

  private void giveUp(Failure why) {
    if (!acquired.fail(why)) {
      return;
    }
    boolean inDoubt = asking != null && (asking.inDoubt || asking.awaitsAnswer());
    stopStep.run();
    if (granted != null || inDoubt) {
      undoEnd = Math.min(undoEnd, Time.after(session.loop.now(), Time.fromProto(terms.message().getTtl())));
      undo();
    } else {
      finish();
    }
  }

  private void undo() {
    if (granted != null) {
      run(granted.startRelease().once(), wasHeld -> finish(), this::onUndoFailure);
      return;
    }
    long ttl = Math.min(Time.fromProto(asking.request.getTtl()), SEARCH_TTL);
    run(LeaseHandle.repeat(session, terms.names(), asking.request, Time.toProto(ttl)).once(), found -> {
      granted = new LeaseHandle(session, found.getLease());
      undo();
    }, this::onUndoFailure);
  }

  private void onUndoFailure(Failure failure) {
    boolean mayPass = failure.isOverload() || Reasons.isRetryable(failure.reason());
    if (mayPass && session.loop.now() < undoEnd) {
      pause(Time.jittered(Math.max(failure.retryAfter(), Time.SECOND), ThreadLocalRandom.current().nextDouble()),
          this::undo);
      return;
    }
    if (mayPass) {
      session.log.warn("unconfirmed withdrawals",
          () -> "the withdrawal from " + Text.quote(terms.name()) + " was not confirmed: " + failure.message());
    }
    finish();
  }

  private void pause(long span, Runnable next) {
    Future<?> timer = session.loop.after(span, next);
    stopStep = () -> timer.cancel(false);
  }

  private void finish() {
    done.complete(null);
    session.remove(this);
  }

  private <T> void run(Query<?, ?, T> call, Consumer<T> onValue, Consumer<Failure> onFailure) {
    stopStep = call::finish;
    call.result.then(onValue, onFailure);
    call.startWithin(trace);
  }

  /** The calls with one lease id. */
  private final class Asking extends HandleCall<AcquireLeaseRequest, AcquireLeaseResponse, AcquireLeaseResponse> {
    private boolean repeated;
    private boolean inDoubt;

    Asking(AcquireLeaseRequest request) {
      super(HandleRequest.this.session, terms.names(), LockServiceGrpc.getAcquireLeaseMethod(), request, got -> got);
    }

    @Override
    AcquireLeaseRequest attempt(long now) {
      AcquireLeaseRequest.Builder attempt = request.toBuilder().setFirstAttempt(!repeated);
      repeated = true;
      if (waitEnd != Time.NEVER) {
        attempt.setWait(Time.toProto(Math.max(waitEnd - now, 0)));
      }
      scope.toProto().ifPresent(attempt::setScope);
      return attempt.build();
    }

    @Override
    long patience(long now) {
      return Time.after(Math.max(waitEnd - now, 0), ANSWER_TIMEOUT);
    }

    @Override
    long giveUpAt(boolean overloaded) {
      return waitEnd != Time.NEVER || overloaded || session.brokers.hasReached() ? waitEnd : 0;
    }

    @Override
    void onDoubt() {
      inDoubt = true;
    }
  }
}
