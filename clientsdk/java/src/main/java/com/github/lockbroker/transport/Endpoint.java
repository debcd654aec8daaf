package com.github.lockbroker.transport;

import com.github.lockbroker.v1.AcquireRequest;
import io.grpc.ConnectivityState;
import io.grpc.ManagedChannel;
import io.netty.handler.ssl.SslContext;
import io.netty.util.NetUtil;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.concurrent.TimeUnit;

/** One broker, and the connection that new calls to it use. */
public final class Endpoint {
  /** Retries this soon after a failed dial share its failure, so that leases do not each dial a dead broker. */
  private static final long REDIAL_AFTER = TimeUnit.MILLISECONDS.toNanos(20);

  final Address address;
  /** Null while the address's name does not resolve. */
  final SocketAddress target;
  final Dialer dialer;
  final Ranking.Broker ranked;
  final Health health = new Health(this);
  private Connection current;
  private Multiplexer multiplexer;
  private boolean removed;

  Endpoint(Address address, SocketAddress target, Dialer dialer) {
    this.address = address;
    this.target = target;
    this.dialer = dialer;
    ranked = Ranking.Broker.of(address, target);
  }

  /** Says whether this is a Unix socket. */
  public boolean isUnix() {
    return address.isUnix();
  }

  /** For a call that is slow to answer, which should ask each second: says whether the broker is silent to all. */
  public boolean wasSilentSince(long time) {
    return health.wasSilentSince(time);
  }

  @Override
  public String toString() {
    if (target instanceof InetSocketAddress ip && address.ip() == null) {
      return address + " (" + NetUtil.toAddressString(ip.getAddress()) + ")";
    }
    return address.toString();
  }

  /** Sends a lease's first message. A retry may share the failure of a dial that was made just now. */
  public Multiplexer.Channel openChannel(
      AcquireRequest first, boolean retry, Trace trace, Multiplexer.Listener listener) {
    if (multiplexer == null || !multiplexer.takesLeases()) {
      retireMultiplexer();
      multiplexer = new Multiplexer(this, retry);
    }
    return multiplexer.open(first, trace, listener);
  }

  /** Returns a connection for one call. One that has failed is replaced: gRPC would not dial again in time. */
  Connection use(boolean retry) {
    if (current != null && (!current.isCurrent() || current.hasFailed(retry))) {
      current.retire();
    }
    Connection connection = current == null ? new Connection() : current;
    current = removed ? null : connection;
    connection.calls++;
    return connection;
  }

  /** Disconnects for good. */
  void remove() {
    removed = true;
    disconnect();
  }

  /** Lets the calls under way finish, and then disconnects. */
  void disconnect() {
    health.endProbe(false);
    retireMultiplexer();
    if (current != null) {
      current.retire();
    }
  }

  private void retireMultiplexer() {
    if (multiplexer != null) {
      multiplexer.retire();
    }
  }

  /** It closes once it is no longer current and its last call has ended. */
  final class Connection {
    private final SslContext tls = dialer.credentials().tls();
    private final ManagedChannel channel = dialer.dial(address, target, tls);
    private final long created = dialer.loop().now();
    private int calls;

    ManagedChannel channel() {
      return channel;
    }

    /** Says whether it is the one for new calls, and was made with the latest certificates. */
    boolean isCurrent() {
      return current == this && tls == dialer.credentials().tls();
    }

    /** Has later calls use a new connection. */
    void retire() {
      if (current == this) {
        current = null;
        closeIfUnused();
      }
    }

    /** Ends a call. */
    void done() {
      calls--;
      closeIfUnused();
    }

    private boolean hasFailed(boolean retry) {
      return channel.getState(false) == ConnectivityState.TRANSIENT_FAILURE
          && (!retry || dialer.loop().now() - created >= REDIAL_AFTER);
    }

    private void closeIfUnused() {
      if (calls == 0 && current != this) {
        channel.shutdownNow();
      }
    }
  }
}
