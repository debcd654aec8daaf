package com.github.lockbroker;

import com.github.lockbroker.protocol.Effects;
import com.github.lockbroker.protocol.Machine;
import com.github.lockbroker.protocol.Outcome;
import com.github.lockbroker.protocol.Time;
import com.github.lockbroker.transport.Endpoint;
import com.github.lockbroker.transport.Multiplexer;
import com.github.lockbroker.transport.Ranking;
import com.github.lockbroker.transport.Trace;
import com.github.lockbroker.v1.AcquireRequest;
import com.github.lockbroker.v1.AcquireResponse;
import com.github.lockbroker.v1.Reason;
import io.grpc.Metadata;
import io.grpc.Status;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.LongConsumer;

/**
 * Connects one lease's state machine to gRPC, the clock and the caller. The machine gets its inputs
 * on the loop, but callers look at it from their own threads. Both read the clock only under this
 * object's monitor, so a deadline that one has seen pass has passed for the other.
 */
final class LeaseDriver implements Session.Work, Effects, Multiplexer.Listener {
  private static final SecureRandom SECRETS = new SecureRandom();
  private static final Failure DROPPED = Failure.unavailable("it dropped the request");
  private static final Failure MOVED = Failure.unavailable("it is stopping, or has lost ZooKeeper");
  private static final Failure EXITING = Failure.of(ErrorKind.CLOSED, "the JVM is exiting");
  /** Timers do not count a suspend, so the clock is read at least this often. */
  private static final long MAX_SLEEP = Time.SECOND;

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
  private final String name;
  private final Machine machine;
  private final PositionReporter positions;
  private final Ranking ranking;
  private final Trace trace = Trace.current();
  /** A request that is made during the JVM's exit, as by a shutdown hook, has a short ttl and is left alone. */
  private final boolean madeInExit = ExitHook.isExiting();
  private final Failures failures = new Failures();
  /** The brokers of this round's streams. */
  private final List<Endpoint> tried = new ArrayList<>(1);

  private boolean started;
  private boolean granted;
  /** The caller has given up the lock, or the wait. */
  private boolean letGo;
  private boolean downgrading;
  /** Why the wait was ended for the caller. */
  private Failure withdrawal;
  private Failure loss;
  /** Completes when a broker has answered a heartbeat with a short ttl. It is null until one is sent. */
  private CompletableFuture<Void> shortened;

  private Multiplexer.Channel channel;
  private int stream;
  private Endpoint endpoint;
  /** Why the stream ended, as far as is known. */
  private Failure ending;
  private Future<?> timer;
  private long timerAt = Time.NEVER;

  LeaseDriver(Session session, LockRequest request, AcquireRequest defaults) {
    this.session = session;
    name = request.name();
    ranking = new Ranking(request.names());
    machine = new Machine(request.message(defaults, madeInExit ? Time.EXIT_TTL : Time.NEVER), this);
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
    session.loop.post(() -> input(machine::downgrade));
  }

  // Inputs, on the loop.

  @Override
  public void start() {
    started = true;
    input(machine::start);
  }

  @Override
  public synchronized CompletableFuture<?> abandon() {
    if (!granted || letGo) {
      return withdraw(Failure.CLOSED);
    }
    stop("the client was closed");
    input(machine::abandon);
    return CompletableFuture.completedFuture(null);
  }

  @Override
  public synchronized CompletableFuture<?> exit() {
    if (!madeInExit) {
      if (!granted || letGo) {
        return withdraw(EXITING);
      }
      input(machine::exit);
    }
    return shortened == null ? CompletableFuture.completedFuture(null) : CompletableFuture.anyOf(shortened, done);
  }

  @Override
  public void onMessage(AcquireResponse message) {
    switch (message.getEventCase()) {
      case GRANTED, QUEUED -> session.brokers.worked(endpoint);
      case RENEWED -> {
        if (shortened != null) {
          shortened.complete(null);
        }
      }
      case MOVE -> {
        ending = MOVED;
        session.report(endpoint, MOVED);
      }
      case LOST -> ending = DROPPED;
      case RELEASED -> ending = null;
      default -> { }
    }
    input(now -> machine.receive(now, stream, message));
  }

  @Override
  public void onFailure(com.github.lockbroker.v1.Failure failure) {
    ended(Failure.fromChannel(failure));
  }

  @Override
  public void onEnd(Status status, Metadata trailers) {
    ended(Failure.fromStatus(status, trailers));
  }

  private void ended(Failure failure) {
    ending = failure;
    session.report(endpoint, failure);
    input(now -> machine.ended(now, stream, failure.reason(), failure.retryAfter()));
  }

  private CompletableFuture<?> withdraw(Failure why) {
    withdrawal = why;
    letGo = true;
    sendRelease();
    return done;
  }

  private synchronized void sendRelease() {
    if (started) {
      input(machine::release);
    } else if (!done.isDone()) {
      done(Outcome.RELEASED, Reason.REASON_UNSPECIFIED);
    }
  }

  private void onTimer() {
    timerAt = Time.NEVER;
    input(machine::wake);
  }

  /** The timer is only ever brought forward: one that fires early just sets itself again. */
  private synchronized void input(LongConsumer input) {
    long now = session.loop.now();
    input.accept(now);
    long wakeAt = done.isDone() ? Time.NEVER : Math.min(machine.wakeAt(), now + MAX_SLEEP);
    if (wakeAt < timerAt) {
      stopTimer();
      timerAt = wakeAt;
      timer = session.loop.after(wakeAt - now, this::onTimer);
    }
  }

  private void stopTimer() {
    if (timer != null) {
      timer.cancel(false);
    }
  }

  // Effects, under the monitor.

  @Override
  public int addresses() {
    return session.brokers.count();
  }

  @Override
  public boolean hasReachedBroker() {
    return session.brokers.hasReached();
  }

  @Override
  public byte[] newLeaseId() {
    byte[] id = new byte[16];
    SECRETS.nextBytes(id);
    return id;
  }

  @Override
  public double random() {
    return ThreadLocalRandom.current().nextDouble();
  }

  @Override
  public void open(int number, int failedInRound, AcquireRequest.Builder first) {
    tried.subList(0, tried.size() - failedInRound).clear();
    stream = number;
    endpoint = session.brokers.choose(ranking, tried);
    tried.add(endpoint);
    ending = Failure.SILENT;
    channel = endpoint.openChannel(first.setFreeOnClose(endpoint.isUnix()).build(), number > 1, trace, this);
  }

  @Override
  public void send(AcquireRequest message) {
    channel.send(message);
    if (message.hasShortenTtl() && shortened == null) {
      shortened = new CompletableFuture<>();
    }
  }

  @Override
  public void close(boolean silent) {
    channel.close(silent);
    if (silent) {
      session.report(endpoint, Failure.SILENT);
    }
    if (ending != null) {
      failures.add(endpoint, ending);
    }
  }

  @Override
  public void queued(int position) {
    if (positions != null) {
      positions.report(position);
    }
  }

  @Override
  public void granted() {
    granted = true;
    failures.clear();
    acquired.succeed(new Lease(this, name, machine.grant()));
  }

  @Override
  public void extended() {
    failures.clear();
  }

  @Override
  public void downgraded() {
    downgraded.succeed(null);
  }

  @Override
  public void lost(Reason reason) {
    if (!letGo && loss == null) {
      lose(lossFor(reason));
      session.log.warn("lost locks", loss::message);
    }
  }

  @Override
  public void done(Outcome how, Reason reason) {
    stopTimer();
    Failure failure = switch (how) {
      case RELEASED -> null;
      case REFUSED -> reason == ending.reason() ? ending : failures.overload().orElse(ending);
      case LOST -> lossFor(reason);
      case UNAVAILABLE -> failures.unavailable(reason);
    };
    if (!granted) {
      // A caller that withdrew by itself has stopped listening.
      acquired.fail(withdrawal != null ? withdrawal : failure != null ? failure : Failure.CLOSED);
    } else if (how == Outcome.UNAVAILABLE) {
      session.log.warn("unconfirmed releases",
          () -> "the release of " + Text.quote(name) + " was not confirmed: " + failure.message());
    }
    if (loss != null || failure != null) {
      released.fail(loss != null ? loss : failure);
    } else {
      released.succeed(null);
    }
    if (downgrading) {
      downgraded.fail(Failure.released(name));
    }
    done.complete(null);
    session.remove(this);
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
    String why = switch (reason) {
      case REASON_LEASE_EXPIRED -> "its lease ran out";
      case REASON_REVOKED -> "it was revoked";
      case REASON_ZNODE_DELETED -> "its znode was deleted";
      case REASON_SESSION_LOST -> "the broker's ZooKeeper session ended";
      case REASON_BROKER_STOPPING -> "the broker stopped";
      default -> "the broker ended its lease with " + reason;
    };
    boolean explain = reason == Reason.REASON_LEASE_EXPIRED && !failures.isEmpty();
    return Failure.lost(name, reason, explain ? why + " (" + failures + ")" : why);
  }
}
