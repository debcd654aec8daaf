package com.github.lockbroker.transport;

import io.grpc.ManagedChannel;
import io.grpc.netty.NettyChannelBuilder;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.ssl.SslContext;
import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Makes gRPC channels. For {@code leasesDone}, see {@link LockSocket}. */
record Dialer(Loop loop, Credentials credentials, Supplier<CompletableFuture<?>> leasesDone) {
  private static final int CONNECT_TIMEOUT_MILLIS = 3000;
  /** A fixed window turns off gRPC's bandwidth probing, which costs a ping for most messages. */
  private static final int WINDOW = 16 << 20;
  /** A page of a listing can pass gRPC's default of 4 MiB. */
  private static final int MAX_MESSAGE = 64 << 20;

  ManagedChannel dial(Address address, SocketAddress target, SslContext tls) {
    NettyChannelBuilder builder = NettyChannelBuilder.forAddress(target)
        .eventLoopGroup(loop.thread())
        .offloadExecutor(loop.workers())
        .directExecutor()
        .disableRetry()
        .idleTimeout(Long.MAX_VALUE, TimeUnit.DAYS)
        .flowControlWindow(WINDOW)
        .maxInboundMessageSize(MAX_MESSAGE);
    if (tls == null || address.isUnix()) { // A broker speaks TLS over TCP only.
      builder.usePlaintext();
    } else {
      builder.sslContext(tls);
    }
    if (address.isUnix()) {
      return builder.channelFactory(() -> LockSocket.open(leasesDone), UnixDomainSocketAddress.class)
          .overrideAuthority("localhost")
          .build();
    }
    // Leases have heartbeats. The keepalive finds the dead connection under a watch.
    return builder.channelType(NioSocketChannel.class)
        .withOption(ChannelOption.CONNECT_TIMEOUT_MILLIS, CONNECT_TIMEOUT_MILLIS)
        .keepAliveTime(10, TimeUnit.SECONDS)
        .keepAliveTimeout(5, TimeUnit.SECONDS)
        .overrideAuthority(address.toString())
        .build();
  }
}
