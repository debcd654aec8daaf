package com.github.lockbroker.transport;

import io.grpc.ConnectivityState;
import io.grpc.ManagedChannel;
import io.grpc.netty.shaded.io.netty.handler.ssl.SslContext;
import io.grpc.netty.shaded.io.netty.util.NetUtil;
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
  private Connection current;
  private boolean removed;

  Endpoint(Address address, SocketAddress target, Dialer dialer) {
    this.address = address;
    this.target = target;
    this.dialer = dialer;
  }

  /** Says whether this is a Unix socket. */
  public boolean isUnix() {
    return address.isUnix();
  }

  @Override
  public String toString() {
    if (target instanceof InetSocketAddress ip && address.ip() == null) {
      return address + " (" + NetUtil.toAddressString(ip.getAddress()) + ")";
    }
    return address.toString();
  }

  /** Returns a connection for one call. One that has failed is replaced: gRPC would not dial again in time. */
  Connection use(boolean retry) {
    if (current != null && (current.tls != dialer.credentials().tls() || current.hasFailed(retry))) {
      retire();
    }
    Connection connection = current == null ? new Connection() : current;
    current = removed ? null : connection;
    connection.calls++;
    return connection;
  }

  /** Lets the calls under way finish, and then disconnects. */
  void remove() {
    removed = true;
    retire();
  }

  private void retire() {
    Connection retired = current;
    current = null;
    if (retired != null) {
      retired.closeIfUnused();
    }
  }

  /** It closes once it is no longer current and its last call has ended. */
  final class Connection {
    private final SslContext tls = dialer.credentials().tls();
    private final ManagedChannel channel = dialer.dial(address, target, tls);
    private final long created = Loop.now();
    private int calls;

    ManagedChannel channel() {
      return channel;
    }

    /** Ends a call. After a silent one, later calls get a new connection. */
    void done(boolean silent) {
      if (silent && current == this) {
        current = null;
      }
      calls--;
      closeIfUnused();
    }

    private boolean hasFailed(boolean retry) {
      return channel.getState(false) == ConnectivityState.TRANSIENT_FAILURE
          && (!retry || Loop.now() - created >= REDIAL_AFTER);
    }

    private void closeIfUnused() {
      if (calls == 0 && current != this) {
        channel.shutdownNow();
      }
    }
  }
}
