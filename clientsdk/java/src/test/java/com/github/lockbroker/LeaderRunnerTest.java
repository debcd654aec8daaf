package com.github.lockbroker;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;

class LeaderRunnerTest extends BrokerFixture {
  private final BlockingQueue<Object> events = new LinkedBlockingQueue<>();

  @Test
  void interruptsItsWorkAndCampaignsAgainAfterALoss() throws Exception {
    LeaderRunner runner = client.lead(LockRequest.of(name), lease -> {
      events.add(lease.token());
      Thread.sleep(Long.MAX_VALUE);
    }, events::add);
    long first = (Long) events.take();
    client.revoke(name, first);
    assertInstanceOf(LockLostException.class, events.take());
    assertTrue((Long) events.take() > first);

    runner.close();
    assertInstanceOf(CancellationException.class, events.poll());
    assertNull(runner.onEnd().get());
    assertEquals(0, client.inspect(name).getHolderCount());
  }

  @Test
  void stepsDownIfItsWorkThrowsAndKeepsTheLeadUntilStopped() throws Exception {
    Error thrown = new AssertionError("expected by the test");
    LeaderRunner runner = client.lead(LockRequest.of(name), lease -> {
      throw thrown;
    }, cause -> events.addAll(List.of(cause, client.inspectAsync(name).join().getHolderCount())));
    assertEquals(List.of(thrown, 1, thrown), List.of(events.take(), events.take(), events.take()));
    runner.close();
  }

  @Test
  void canBeClosedByItsOwnCallback() throws Exception {
    CompletableFuture<LeaderRunner> runner = new CompletableFuture<>();
    runner.complete(client.lead(LockRequest.of(name), lease -> runner.get().close(), events::add));
    runner.get().onEnd().get();
    assertInstanceOf(CancellationException.class, events.poll());
  }

  @Test
  void endsWithAMistakeOrItsClient() throws Exception {
    client.acquire(name);
    assertFails(KindMismatchException.class, client.lead(LockRequest.of(name), events::add, events::add).onEnd());

    LeaderRunner runner = client.lead(LockRequest.of(name + "/other"), events::add, events::add);
    assertInstanceOf(Lease.class, events.take());
    client.close();
    assertFails(ClientClosedException.class, runner.onEnd());
    assertInstanceOf(LockLostException.class, events.poll());
  }
}
