package com.github.lockbroker;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.github.lockbroker.testing.DevBroker;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class ExitTest extends BrokerFixture {
  /** Holds a lock into its exit, which lasts until its input ends. Its hook also takes a lock. */
  static final class Holder {
    private Holder() {}

    public static void main(String[] args) throws Exception {
      LockClient client = LockClient.builder().ttl(Duration.ofMinutes(1)).build();
      Lease lease = client.acquire(args[0]);
      Runtime.getRuntime().addShutdownHook(new Thread(() -> {
        System.out.println("in a hook: " + client.acquireAsync(args[0] + "/hook").join().isHeld());
        new BufferedReader(new InputStreamReader(System.in)).lines()
            .forEach(line -> System.out.println(lease.isHeld()));
      }));
      System.out.println("holding");
      Thread.sleep(Long.MAX_VALUE);
    }
  }

  /** Starts a broker, and waits to be killed. */
  static final class Suite {
    private Suite() {}

    public static void main(String[] args) throws Exception {
      System.out.println(new DevBroker().address());
      Thread.sleep(Long.MAX_VALUE);
    }
  }

  @Test
  void aLockLastsThroughTheShutdownHooksAndThenPassesOnSoon() throws Exception {
    Process holder = startJava(Holder.class.getName(), name);
    try {
      assertEquals("holding", holder.inputReader().readLine());
      holder.toHandle().destroy();
      assertEquals("in a hook: true", holder.inputReader().readLine());
      assertThrows(LockBusyException.class,
          () -> client.acquire(LockRequest.of(name).waitAtMost(Duration.ofSeconds(3))));
      holder.outputWriter().append('\n').close();
      assertEquals("true", holder.inputReader().readLine());
      holder.waitFor();
      // A promise that had not been shortened would last for over 10 s.
      client.acquire(LockRequest.ofAll(List.of(name, name + "/hook")).waitAtMost(Duration.ofSeconds(5))).release();
    } finally {
      holder.destroyForcibly();
    }
  }

  @Test
  void aDevBrokerEndsWithAKilledTest() throws Exception {
    Process suite = startJava(Suite.class.getName());
    try (LockClient orphaned = builder(suite.inputReader().readLine()).build()) {
      orphaned.ensureHealthy();
      suite.destroyForcibly();
      eventually(() -> orphaned.inspectAsync(name).handle((lock, error) -> error != null).get());
    } finally {
      suite.destroyForcibly();
    }
  }

  @Test
  void aDevBrokerThatCannotStartSaysWhy() {
    String message = assertThrows(IOException.class, () -> new DevBroker(broker.address())).getMessage();
    assertTrue(message.contains("in use"), message);
  }
}
