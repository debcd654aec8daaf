package com.github.lockbroker;

import com.github.lockbroker.protocol.Wire;
import com.github.lockbroker.transport.Endpoint;
import com.github.lockbroker.transport.Multiplexer;
import com.github.lockbroker.transport.Ranking;
import com.github.lockbroker.transport.Trace;
import com.github.lockbroker.v1.AcquireRequest;
import com.github.lockbroker.v1.AcquireResponse;
import com.github.lockbroker.v1.Reason;
import com.github.lockbroker.v1.Scope;
import io.grpc.Metadata;
import io.grpc.Status;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;

/** Carries one lease's messages to a broker at a time, and remembers how each has failed. It lives on the loop. */
final class LeaseWire implements Wire, Multiplexer.Listener {
  private static final SecureRandom SECRETS = new SecureRandom();
  private static final Failure DROPPED = Failure.unavailable("it dropped the request");
  private static final Failure MOVED = Failure.unavailable("it is stopping, or has lost ZooKeeper");

  final Failures failures = new Failures();

  private final Session session;
  private final LeaseDriver driver;
  private final Ranking ranking;
  private final Scopes.Held scope;
  private final Trace trace = Trace.current();
  /** The brokers of this round's streams. */
  private final List<Endpoint> tried = new ArrayList<>(1);

  private Multiplexer.Channel channel;
  private int stream;
  private Endpoint endpoint;
  /** Why the stream ended, as far as is known. */
  private Failure ending;
  private CompletableFuture<Void> shortened;

  LeaseWire(Session session, LeaseDriver driver, List<String> names, Scopes.Held scope) {
    this.session = session;
    this.driver = driver;
    this.scope = scope;
    ranking = new Ranking(names);
  }

  /** Completes when a broker has answered a heartbeat with a short ttl. It is null until one is sent. */
  CompletableFuture<Void> shortened() {
    return shortened;
  }

  /** Returns the broker's own words for a refusal. */
  Failure refusal(Reason reason) {
    return reason == ending.reason() ? ending : failures.overload().orElse(ending);
  }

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
  public Optional<Scope> scope() {
    return scope.toProto();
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
    driver.input((machine, now) -> machine.receive(now, stream, message));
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
    driver.input((machine, now) -> machine.ended(now, stream, failure.reason(), failure.retryAfter()));
  }
}
