package com.github.lockbroker;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.github.lockbroker.v1.AcquireLeaseRequest;
import com.github.lockbroker.v1.AcquireLeaseResponse;
import com.github.lockbroker.v1.LockServiceGrpc;
import com.github.lockbroker.v1.ReleaseLeaseRequest;
import com.github.lockbroker.v1.ReleaseLeaseResponse;
import io.grpc.Server;
import io.grpc.Status;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.StreamObserver;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HandleTest extends BrokerFixture {
  @Test
  void outlivesItsClientAndIsUsedByAnother() throws Exception {
    LeaseHandle first;
    try (LockClient leaving = broker.client()) {
      first = leaving.acquireLease(LockRequest.ofAll(List.of(name, "é/" + name)).ttl(ofHours(1)));
    }
    assertEquals(2, first.tokens().size());
    assertTrue(first.remaining().compareTo(Duration.ofMinutes(55)) > 0 && first.remaining().compareTo(ofHours(1)) < 0);
    assertFalse(first.toString().contains(first.text().split("\\.")[1]));
    LockBusyException busy = assertThrows(LockBusyException.class, () -> client.tryAcquireLease(request()));
    assertEquals(first.token(), busy.holders().get(0).getFencingToken());

    LeaseHandle second = client.handle(" " + first.text() + "\r\n");
    assertEquals(name, second.name());
    assertFalse(second.isHeld());
    second.renew();
    assertTrue(second.isHeld());
    assertEquals(first.token(), second.token());
    assertTrue(second.release());
    assertThrows(LeaseReleasedException.class, second::renew);

    LeaseHandle next = client.tryAcquireLease(request());
    assertFalse(second.release());
    assertFails(LockLostException.class, client.handle(first.text()).renewAsync());
    next.renew();
  }

  @Test
  void badInputIsRefusedAndNeverShown() throws Exception {
    assertThrows(InvalidRequestException.class, () -> client.acquireLease(LockRequest.of(name)));
    assertThrows(InvalidRequestException.class,
        () -> client.acquireLease(request().minHold(ofMillis(2)).maxHold(ofMillis(1))));
    String text = client.acquireLease(request()).text();
    String secret = text.split("\\.")[1];
    for (String bad : List.of("", "lb1." + secret, text + "!", text.replace(secret, secret.substring(0, 40)))) {
      String message = assertThrows(InvalidRequestException.class, () -> client.handle(bad).release()).getMessage();
      assertFalse(message.contains(secret.substring(0, 20)), message);
    }
    assertThrows(InvalidRequestException.class, () -> client.handle(text).renew(ofHours(2)));
  }

  @Test
  void aRenewalCanChangeTheTtl() throws Exception {
    LeaseHandle handle = client.acquireLease(request().ttl(Duration.ofMinutes(1)));
    handle.renew(ofHours(1));
    assertTrue(client.inspect(name).getHolders(0).getExpiresIn().getSeconds() > 3500);
    LeaseHandle restored = client.handle(handle.text());
    restored.renew();
    assertTrue(restored.remaining().toMinutes() > 55);
  }

  @Test
  void anotherTtlDoesNotBringBackALockThatWasReleasedElsewhere() throws Exception {
    LeaseHandle handle = client.acquireLease(request());
    client.handle(handle.text()).release();
    assertThrows(LockLostException.class, () -> handle.renew(ofHours(2)));
    assertFalse(handle.isHeld());
    client.tryAcquire(name).release();
  }

  @Test
  void aWaitThatIsGivenUpLeavesNothingTaken() throws Exception {
    for (int i = 0; i < 100; i++) { // The grant crosses some of these.
      CompletableFuture<LeaseHandle> wait = client.acquireLeaseAsync(request());
      LockSupport.parkNanos(i * 20_000L);
      if (!wait.cancel(true)) {
        wait.get().release();
      }
      client.acquire(name).release();
    }
  }

  @Test
  void anInterruptAndACloseWithdraw() throws Exception {
    Lease held = client.acquire(name);
    Background<LeaseHandle> interrupted = Background.start(() -> client.acquireLease(request()));
    CompletableFuture<LeaseHandle> closed;
    try (LockClient closing = broker.client()) {
      closed = closing.acquireLeaseAsync(request());
      awaitWaiters(2);
    }
    interrupted.thread().interrupt();
    assertFails(InterruptedException.class, interrupted.result());
    assertFails(ClientClosedException.class, closed);
    awaitWaiters(0);
    held.release();
    client.acquire(name).release();
  }

  @Test
  void aWaitWithoutLimitGoesPastABrokerThatIsSilent(@TempDir Path directory) throws Exception {
    Path path = directory.resolve("s");
    try (ServerSocketChannel silent = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
        LockClient local = builder("unix://" + path + "," + broker.address()).build()) {
      silent.bind(UnixDomainSocketAddress.of(path));
      assertTrue(local.acquireLease(request()).release());
    }
  }

  @Test
  void aTryInDoubtIsUndoneOnceTheOutageIsOver() throws Exception {
    List<AcquireLeaseRequest> asked = new CopyOnWriteArrayList<>();
    CompletableFuture<String> released = new CompletableFuture<>();
    Server flaky = NettyServerBuilder.forAddress(new InetSocketAddress("127.0.0.1", 0))
        .addService(new LockServiceGrpc.LockServiceImplBase() {
          @Override
          public void acquireLease(AcquireLeaseRequest request, StreamObserver<AcquireLeaseResponse> answer) {
            asked.add(request);
            if (asked.size() < 3) {
              answer.onError(Status.UNAVAILABLE.asException());
            } else {
              answer.onNext(AcquireLeaseResponse.newBuilder().setLease("lb1.dA.eA").build());
              answer.onCompleted();
            }
          }

          @Override
          public void releaseLease(ReleaseLeaseRequest request, StreamObserver<ReleaseLeaseResponse> answer) {
            released.complete(request.getLease());
          }
        }).build().start();
    try (LockClient unlucky = builder("127.0.0.1:" + flaky.getPort()).build()) {
      assertThrows(BrokerUnavailableException.class, () -> unlucky.tryAcquireLease(request().minHold(ofHours(1))));
      assertEquals("lb1.dA.eA", released.get());
      assertEquals(asked.get(0).getLeaseId(), asked.get(2).getLeaseId());
      assertFalse(asked.get(2).hasMinHold());
    } finally {
      flaky.shutdownNow();
    }
  }

  private LockRequest request() {
    return LockRequest.of(name).ttl(ofHours(1));
  }
}
