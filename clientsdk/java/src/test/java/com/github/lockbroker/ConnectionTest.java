package com.github.lockbroker;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.github.lockbroker.testing.DevBroker;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HexFormat;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

class ConnectionTest extends BrokerFixture {
  /** An HTTP/2 DATA frame on stream 0, for which gRPC closes the connection. */
  private static final byte[] BAD_FRAME = HexFormat.of().parseHex("000000000000000000");

  @TempDir
  Path directory;

  @Test
  void aUnixSocketThatGrpcClosesStaysOpenWhileItsLockIsHeld() throws Exception {
    Path path = directory.resolve("s");
    try (ServerSocketChannel listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
        LockClient local = builder("unix://" + path).build()) {
      listener.bind(UnixDomainSocketAddress.of(path));
      CompletableFuture<Lease> acquiring = local.acquireAsync(name);
      SocketChannel first = listener.accept();
      Future<?> firstClosed = relay(first);
      Lease lease = acquiring.get();

      first.write(ByteBuffer.wrap(BAD_FRAME));
      relay(listener.accept());
      lease.downgrade(); // Its answer shows that the lease has resumed.
      assertFalse(firstClosed.isDone());

      lease.release();
      firstClosed.get();
    }
  }

  @Test
  @EnabledOnOs(value = OS.LINUX, disabledReason = "it needs a second loopback address")
  void oneNameStandsForAllOfItsAddresses() throws Exception {
    String port = broker.address().split(":")[1];
    DevBroker second = new DevBroker("127.0.0.2:" + port);
    InetAddress[] both = {InetAddress.getByName("127.0.0.1"), InetAddress.getByName("127.0.0.2")};
    second.close(); // One of the two has died.
    for (int i = 0; i < 12; i++) { // Some of these names prefer that one.
      try (LockClient named = builder("brokers.test:" + port).resolver(host -> both).build()) {
        named.acquire(name + i).release();
        assertEquals(name, named.inspect(name).getName());
      }
    }
  }

  @Test
  void anIdleClientHasNoThreadAndWakesWhenItIsUsed() throws Exception {
    Set<Thread> others = loopThreads();
    try (LockClient sleepy = builder(broker.address()).idleSeconds(1).build()) {
      Lease lease = sleepy.acquire(LockRequest.of(name).ttl(Duration.ofSeconds(2)));
      Thread.sleep(3500);
      lease.release(); // It throws if the client slept under it.
      eventually(() -> others.containsAll(loopThreads()));
      sleepy.acquire(name).release();
    }
  }

  @Test
  void aNameThatDoesNotResolveIsNamedAndLookedUpAgain() throws Exception {
    String address = broker.address().replace("127.0.0.1", "late.test");
    AtomicBoolean known = new AtomicBoolean();
    try (LockClient named = builder(address).resolver(host -> {
      if (!known.get()) {
        throw new UnknownHostException(host);
      }
      return InetAddress.getAllByName("127.0.0.1");
    }).build()) {
      assertMessage(address + ": the name does not resolve",
          assertThrows(BrokerUnavailableException.class, () -> named.acquire(name)));
      known.set(true);
      eventually(() -> named.acquireAsync(name).handle((lease, error) -> error == null).get());
    }
  }

  @Test
  void aMissingSocketIsNamed() {
    String address = "unix://" + directory.resolve("none");
    try (LockClient lonely = LockClient.builder().environment(Map.of("LOCKBROKER_ADDR", address + "\n")).build()) {
      assertMessage(address, assertThrows(BrokerUnavailableException.class, lonely::ensureHealthy));
      assertMessage(address, assertThrows(BrokerUnavailableException.class, lonely.lock(name)::tryLock));
    }
  }

  @Test
  void wrongSettingsAreRefusedAtTheStart() throws IOException {
    Path junk = Files.writeString(directory.resolve("junk"), "two\nlines");
    Map.of(
        "true or false", builder("h:1").environment(Map.of("LOCKBROKER_TLS", "maybe")),
        "plain text", builder("h:1").tokenFile(junk),
        "one line", builder("localhost:1").tokenFile(junk),
        "no PEM certificate", builder("h:1").caFile(junk),
        "cannot be read", builder("h:1").caFile(directory.resolve("none")),
        "together", builder("h:1").certFile(junk),
        "with key", builder("h:1").certFile(junk).keyFile(junk))
        .forEach((text, builder) -> assertMessage(text, assertThrows(InvalidRequestException.class, builder::build)));
  }

  private static void assertMessage(String expected, Exception e) {
    assertTrue(e.getMessage().contains(expected), e.getMessage());
  }

  /** Joins a client's socket to the broker. The future is done when the client has closed its end. */
  private static Future<?> relay(SocketChannel near) throws IOException {
    int port = Integer.parseInt(broker.address().split(":")[1]);
    SocketChannel far = SocketChannel.open(new InetSocketAddress("127.0.0.1", port));
    Background.start(() -> copy(far, near));
    return Background.start(() -> {
      try (near; far) {
        return copy(near, far);
      }
    }).result();
  }

  private static Object copy(SocketChannel from, SocketChannel to) {
    ByteBuffer buffer = ByteBuffer.allocate(1 << 16);
    try {
      while (from.read(buffer.clear()) >= 0) {
        forward(buffer.flip(), to);
      }
    } catch (IOException ignored) {
      // A socket that is closed with unread data is reset.
    }
    return null;
  }

  private static void forward(ByteBuffer data, SocketChannel to) {
    try {
      to.write(data);
    } catch (IOException ignored) {
      // Only the end of reading counts as a close.
    }
  }
}
