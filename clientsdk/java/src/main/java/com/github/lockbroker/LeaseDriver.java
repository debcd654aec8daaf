package com.github.lockbroker;

import com.github.lockbroker.protocol.Effects;
import com.github.lockbroker.protocol.Machine;
import com.github.lockbroker.protocol.Outcome;
import com.github.lockbroker.protocol.Time;
import com.github.lockbroker.transport.Endpoint;
import com.github.lockbroker.transport.Loop;
import com.github.lockbroker.transport.Multiplexer;
import com.github.lockbroker.v1.AcquireRequest;
import com.github.lockbroker.v1.AcquireResponse;
import com.github.lockbroker.v1.Reason;
import io.grpc.Metadata;
import io.grpc.Status;
import java.security.SecureRandom;
import java.util.List;
import java.util.concurrent.CompletableFuture;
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
  private static final Failure DROPPED = Failure.unavailable("it dropped the request, or sent it elsewhere");
  private static final Failure RELEASED_FIRST = Failure.invalid("the lock was released before it was downgraded");

  final Result<Lease> acquired = new Result<>();
  final Result<Void> downgraded = new Result<>();
  /** What release reports. */
  final Result<Void> released = new Result<>();
  /** Completes on a loss, and never after a plain release. */
  final CompletableFuture<Failure> lost = new CompletableFuture<>();
  /** Completes, on the loop, when nothing more will be sent. */
  final CompletableFuture<Void> done = new CompletableFuture<>();

  private final Session session;
  private final String name;
  private final Machine machine;
  private final PositionReporter positions;
  private final Failures failures = new Failures();

  private boolean started;
  private boolean granted;
  /** The caller has given up the lock, or the wait. */
  private boolean letGo;
  private boolean abandoned;
  private Failure loss;
  private Outcome outcome;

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
    machine = new Machine(request.message(defaults), this);
    positions = request.positionListener() == null ? null : new PositionReporter(request.positionListener());
  }

  // For callers, on any thread.

  /** Returns the nanoseconds to the deadline, or 0 if the lock is not held. */
  synchronized long remaining() {
    long now = Loop.now();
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

  /** Gives up the lock or the wait. The hold ends here, before any message leaves. */
  synchronized void release() {
    remaining();
    if (!letGo) {
      letGo = true;
      session.loop.post(this::sendRelease);
    }
  }

  void downgrade() {
    session.loop.post(() -> input(machine::downgrade));
  }

  // Inputs, on the loop.

  @Override
  public void start() {
    started = true;
    input(now -> machine.start(now, session.brokers.first()));
  }

  @Override
  public synchronized void abandon() {
    abandoned = true;
    if (remaining() > 0) {
      lose(Failure.lost(name, Reason.REASON_UNSPECIFIED, "the client was closed"));
    }
    letGo = true;
    sendRelease();
  }

  @Override
  public void onMessage(AcquireResponse message) {
    switch (message.getEventCase()) {
      case GRANTED, QUEUED -> preferIfMoved();
      case MOVE, LOST -> ending = DROPPED;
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
    if (failure.reason() == Reason.REASON_BUSY) {
      preferIfMoved();
    }
    input(now -> machine.ended(now, stream, failure.reason()));
  }

  private synchronized void sendRelease() {
    if (started) {
      input(machine::release);
    } else if (outcome == null) {
      done(Outcome.RELEASED, Reason.REASON_UNSPECIFIED);
    }
  }

  private void onTimer() {
    timerAt = Time.NEVER;
    input(machine::wake);
  }

  /** The timer is only ever brought forward: one that fires early just sets itself again. */
  private synchronized void input(LongConsumer input) {
    input.accept(Loop.now());
    long wakeAt = machine.wakeAt();
    if (wakeAt < timerAt) {
      stopTimer();
      timerAt = wakeAt;
      timer = session.loop.after(wakeAt - Loop.now(), this::onTimer);
    }
  }

  private void stopTimer() {
    if (timer != null) {
      timer.cancel(false);
    }
  }

  private void preferIfMoved() {
    if (stream > 1) {
      session.brokers.prefer(endpoint);
    }
  }

  // Effects, under the monitor.

  @Override
  public int addresses() {
    return session.brokers.endpoints().size();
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
  public void open(int number, int address, AcquireRequest.Builder first) {
    List<Endpoint> endpoints = session.brokers.endpoints();
    stream = number;
    endpoint = endpoints.get(address % endpoints.size());
    ending = Failure.SILENT;
    channel = endpoint.openChannel(first.setFreeOnClose(endpoint.isUnix()).build(), number > 1, this);
  }

  @Override
  public void send(AcquireRequest message) {
    channel.send(message);
  }

  @Override
  public void close(boolean silent) {
    channel.close(silent);
    if (ending != null && ending.reason() != Reason.REASON_BUSY) {
      failures.add(endpoint, ending);
      session.brokers.refresh();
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
    if (!letGo) {
      lose(lossFor(reason));
    }
  }

  @Override
  public void done(Outcome how, Reason reason) {
    outcome = how;
    stopTimer();
    Failure failure = switch (how) {
      case RELEASED -> null;
      case REFUSED -> ending;
      case LOST -> lossFor(reason);
      case UNAVAILABLE -> failures.unavailable(reason);
    };
    if (!granted) {
      // A caller that withdrew without closing the client has stopped listening.
      acquired.fail(abandoned || failure == null ? Failure.CLOSED : failure);
    } else if (abandoned && how == Outcome.UNAVAILABLE) {
      session.reportUnconfirmedRelease(failure);
    }
    if (loss != null || failure != null) {
      released.fail(loss != null ? loss : failure);
    } else {
      released.succeed(null);
    }
    downgraded.fail(RELEASED_FIRST);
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
