package com.github.lockbroker.transport;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.DefaultChannelConfig;
import io.netty.channel.FileRegion;
import io.netty.channel.nio.AbstractNioByteChannel;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.SocketAddress;
import java.net.StandardProtocolFamily;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * A Unix socket whose closing frees locks. gRPC and Netty close connections for reasons of their own,
 * such as a GOAWAY or a lack of memory, so the real close waits for every lease that may have used it.
 * Netty's own class is final, and some of its closes pass no handler.
 */
final class LockSocket extends AbstractNioByteChannel {
  private static final int MAX_BUFFERS_PER_WRITE = 1024;

  private final SocketChannel socket;
  private final Supplier<CompletableFuture<?>> leasesDone;
  private final ChannelConfig config = new DefaultChannelConfig(this) {
    @Override
    public <T> boolean setOption(ChannelOption<T> option, T value) {
      // gRPC always asks for TCP's keepalive, and Netty would log a warning.
      return option == ChannelOption.SO_KEEPALIVE || super.setOption(option, value);
    }
  };
  private volatile boolean closed;
  /** Until the broker has spoken, no request is sent. */
  private boolean answered;
  /** The broker has closed its end, so ours tells it nothing. */
  private boolean hungUp;

  private LockSocket(SocketChannel socket, Supplier<CompletableFuture<?>> leasesDone) {
    super(null, socket);
    this.socket = socket;
    this.leasesDone = leasesDone;
  }

  /** Opens a socket. The supplier's future completes when the leases that live at that time are done. */
  static LockSocket open(Supplier<CompletableFuture<?>> leasesDone) {
    try {
      return new LockSocket(SocketChannel.open(StandardProtocolFamily.UNIX), leasesDone);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  protected void doClose() throws Exception {
    closed = true;
    super.doClose();
    if (answered && !hungUp) {
      leasesDone.get().thenRun(this::closeSocket);
    } else {
      closeSocket();
    }
  }

  private void closeSocket() {
    try {
      socket.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  protected int doReadBytes(ByteBuf buffer) throws IOException {
    if (closed) {
      return -1;
    }
    unsafe().recvBufAllocHandle().attemptedBytesRead(buffer.writableBytes());
    int count = buffer.writeBytes(socket, buffer.writableBytes());
    answered |= count > 0;
    hungUp |= count < 0;
    return count;
  }

  /** Writes all waiting frames in one system call, where the superclass would make one for each. */
  @Override
  protected void doWrite(ChannelOutboundBuffer output) throws Exception {
    ByteBuffer[] buffers = output.nioBuffers(MAX_BUFFERS_PER_WRITE, Integer.MAX_VALUE);
    output.removeBytes(socket.write(buffers, 0, output.nioBufferCount()));
    super.doWrite(output);
  }

  @Override
  protected int doWriteBytes(ByteBuf buffer) throws IOException {
    return buffer.readBytes(socket, buffer.readableBytes());
  }

  @Override
  protected boolean doConnect(SocketAddress remote, SocketAddress local) throws IOException {
    // A Unix socket connects or fails at once.
    if (!socket.connect(remote)) {
      throw new IOException("the socket did not accept the connection");
    }
    return true;
  }

  @Override
  public boolean isOpen() {
    return !closed && socket.isOpen();
  }

  @Override
  public boolean isActive() {
    return isOpen() && socket.isConnected();
  }

  @Override
  public ChannelConfig config() {
    return config;
  }

  @Override
  protected SocketAddress localAddress0() {
    try {
      return socket.getLocalAddress();
    } catch (IOException gone) {
      return null;
    }
  }

  @Override
  protected SocketAddress remoteAddress0() {
    try {
      return socket.getRemoteAddress();
    } catch (IOException gone) {
      return null;
    }
  }

  @Override
  protected ChannelFuture shutdownInput() {
    return close();
  }

  @Override
  protected void doDisconnect() throws Exception {
    doClose();
  }

  @Override
  protected void doFinishConnect() {
    throw new UnsupportedOperationException();
  }

  @Override
  protected void doBind(SocketAddress local) {
    throw new UnsupportedOperationException();
  }

  @Override
  protected long doWriteFileRegion(FileRegion region) {
    throw new UnsupportedOperationException();
  }
}
