package com.github.lockbroker;

import com.github.lockbroker.protocol.Effects;
import com.github.lockbroker.protocol.Machine;
import com.github.lockbroker.protocol.Outcome;
import com.github.lockbroker.protocol.Time;
import com.github.lockbroker.transport.Alarm;
import com.github.lockbroker.v1.Reason;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.ObjLongConsumer;

/**
 * Connects one lease's state machine to the clock and the caller. The machine gets its inputs
 * on the loop, but callers look at it from their own threads. Both read the clock only under this
 * object's monitor, so a deadline that one has seen pass has passed for the other.
 */
final class LeaseDriver implements Session.Work, Effects {
  private static final Failure HOLDS_IGNORED =
      Failure.invalid("the broker is too old for minHold and maxHold, and needs an upgrade");

  final Executor workers;
  final Result<Lease> acquired;
  final Result<Void> downgraded;
  /** What release reports. */
  final Result<Void> released;
  /** Completes on a loss, and never after a plain release. */
  final CompletableFuture<Failure> lost = new CompletableFuture<>();
  /** Completes, on the loop, when nothing more will be sent. */
  final CompletableFuture<Void> done = new CompletableFuture<>();

  private final Session session;
  private final LockRequest request;
  private final String name;
  private final Machine machine;
  private final PositionReporter positions;
  private final LeaseWire wire;
  private final Alarm alarm;
  /** A request that is made during the JVM's exit, as by a shutdown hook, has a short ttl and is left alone. */
  private final boolean madeInExit = ExitHook.isExiting();

  private boolean started;
  private boolean granted;
  /** The caller has given up the lock, or the wait. */
  private boolean letGo;
  private boolean downgrading;
  /** Why the wait was ended for the caller. */
  private Failure withdrawal;
  private Failure loss;

  LeaseDriver(Session session, LockRequest request, Scopes.Held scope) {
    this.session = session;
    this.request = request;
    name = request.name();
    wire = new LeaseWire(session, this, request.names(), scope);
    alarm = new Alarm(session.loop, () -> input(Machine::wake));
    machine = new Machine(request.message(madeInExit ? Time.EXIT_TTL : Time.NEVER), wire, this);
    workers = session.loop.workers();
    acquired = new Result<>(workers);
    downgraded = new Result<>(workers);
    released = new Result<>(workers);
    positions = request.positionListener() == null ? null : new PositionReporter(request.positionListener(), workers);
  }

  // For callers, on any thread.

  /** Returns the nanoseconds to the deadline, or 0 if the lock is not held. */
  synchronized long remaining() {
    long now = session.loop.now();
    if (letGo || loss != null || !granted) {
      return 0;
    }
    if (!machine.held(now)) {
      lost(Reason.REASON_LEASE_EXPIRED); // The loop may not have run yet after a pause.
      return 0;
    }
    return machine.deadline() - now;
  }

  boolean hasMaxHold() {
    return request.message().hasMaxHold();
  }

  synchronized Failure loss() {
    return loss;
  }

  synchronized void ensureHeld() {
    if (remaining() == 0) {
      throw (loss != null ? loss : Failure.released(name)).toException();
    }
  }

  /** Gives up the lock or the wait. The hold ends here, before any message leaves. */
  synchronized void release() {
    remaining();
    if (!letGo) {
      letGo = true;
      session.loop.post(this::sendRelease);
    }
  }

  /** Tells a holder to stop, and keeps the lock until it is released. A waiter withdraws. */
  synchronized void stop(String why) {
    if (!granted) {
      release();
    } else if (remaining() > 0) {
      lose(Failure.lost(name, Reason.REASON_UNSPECIFIED, why));
    }
  }

  synchronized void downgrade() {
    ensureHeld();
    if (!machine.grant().getCanDowngrade()) {
      throw Failure.invalid("only a fair, exclusive lock outside shared directories can be downgraded").toException();
    }
    downgrading = true;
    session.loop.post(() -> input(Machine::downgrade));
  }

  // Inputs, on the loop.

  @Override
  public void start() {
    started = true;
    input(Machine::start);
  }

  @Override
  public synchronized CompletableFuture<?> abandon() {
    if (!granted || letGo) {
      return withdraw(Failure.CLOSED);
    }
    stop("the client was closed");
    input(Machine::abandon);
    return CompletableFuture.completedFuture(null);
  }

  @Override
  public synchronized CompletableFuture<?> exit() {
    if (!madeInExit) {
      if (!granted || letGo) {
        return withdraw(Failure.EXITING);
      }
      input(Machine::exit);
    }
    CompletableFuture<Void> shortened = wire.shortened();
    return shortened == null ? CompletableFuture.completedFuture(null) : CompletableFuture.anyOf(shortened, done);
  }

  synchronized void input(ObjLongConsumer<Machine> input) {
    long now = session.loop.now();
    input.accept(machine, now);
    if (!done.isDone()) {
      alarm.ringBy(machine.wakeAt(), now);
    }
  }

  private CompletableFuture<?> withdraw(Failure why) {
    withdrawal = why;
    letGo = true;
    sendRelease();
    return done;
  }

  private synchronized void sendRelease() {
    if (started) {
      input(Machine::release);
    } else if (!done.isDone()) {
      done(Outcome.RELEASED, Reason.REASON_UNSPECIFIED);
    }
  }

  // Effects, under the monitor.

  @Override
  public void queued(int position) {
    if (positions != null) {
      positions.report(position);
    }
  }

  @Override
  public void granted() {
    granted = true;
    wire.failures.clear();
    acquired.succeed(new Lease(this, request.names(), machine.grant()));
  }

  @Override
  public void extended() {
    wire.failures.clear();
  }

  @Override
  public void downgraded() {
    downgraded.succeed(null);
  }

  @Override
  public void lost(Reason reason) {
    if (wire.shortened() != null) { // There is nothing more for an exit to wait for.
      wire.shortened().complete(null);
    }
    if (!letGo && loss == null) {
      lose(lossFor(reason));
      session.log.warn("lost locks", loss::message);
    }
  }

  @Override
  public void overdue() {
    reportRelease(wire.failures.unavailable(Reason.REASON_UNSPECIFIED));
  }

  @Override
  public void done(Outcome how, Reason reason) {
    alarm.stop();
    Failure failure = switch (how) {
      case RELEASED -> null;
      case REFUSED -> machine.areHoldsIgnored() ? HOLDS_IGNORED : wire.refusal(reason);
      case LOST -> lossFor(reason);
      case UNAVAILABLE -> wire.failures.unavailable(reason);
    };
    if (!granted) {
      // A caller that withdrew by itself has stopped listening.
      acquired.fail(withdrawal != null ? withdrawal : failure != null ? failure : Failure.CLOSED);
    }
    reportRelease(failure);
    if (downgrading) {
      downgraded.fail(Failure.released(name));
    }
    done.complete(null);
    session.remove(this);
  }

  /** Takes null for a release that was confirmed. */
  private void reportRelease(Failure failure) {
    if (loss == null && failure == null) {
      released.succeed(null);
    } else if (released.fail(loss != null ? loss : failure) && granted && loss == null
        && failure.kind() == ErrorKind.UNAVAILABLE) {
      session.log.warn("unconfirmed releases",
          () -> "the release of " + Text.quote(name) + " was not confirmed: " + failure.message());
    }
  }

  /** The first cause stands. */
  private void lose(Failure failure) {
    if (loss == null) {
      loss = failure;
      downgraded.fail(failure);
      lost.complete(failure);
    }
  }

  private Failure lossFor(Reason reason) {
    if (reason == Reason.REASON_LEASE_EXPIRED && machine.isAtMaximum()) {
      return Failure.lost(name, reason, "it has reached its maximum hold");
    }
    boolean explain = reason == Reason.REASON_LEASE_EXPIRED && !wire.failures.isEmpty();
    return Failure.lost(name, reason, Failure.describeLoss(reason) + (explain ? " (" + wire.failures + ")" : ""));
  }
}
