package com.github.lockbroker;

import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.github.lockbroker.testing.DevBroker;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInfo;

/** A broker for each class, and a client and a lock's name for each test. */
abstract class BrokerFixture {
  static DevBroker broker;
  LockClient client;
  String name;

  /** Work on a thread of its own. */
  record Background<T>(Thread thread, Future<T> result) {
    static <T> Background<T> start(Callable<T> work) {
      FutureTask<T> task = new FutureTask<>(work);
      Thread thread = new Thread(task);
      thread.start();
      return new Background<>(thread, task);
    }
  }

  @BeforeAll
  static void startBroker() throws IOException {
    broker = new DevBroker();
  }

  @AfterAll
  static void stopBroker() {
    broker.close();
  }

  @BeforeEach
  void connect(TestInfo test) {
    client = broker.client();
    name = test.getTestMethod().orElseThrow().getName();
  }

  @AfterEach
  void disconnect() {
    client.close();
  }

  /** Starts a JVM that uses the broker. */
  static Process startJava(String main, String... args) throws IOException {
    ProcessBuilder command = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "java").toString(),
        "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", System.getProperty("java.class.path"), main)
        .redirectErrorStream(true);
    command.command().addAll(List.of(args));
    command.environment().keySet().removeIf(variable -> variable.startsWith("LOCKBROKER_"));
    command.environment().put("LOCKBROKER_ADDR", broker.address());
    return command.start();
  }

  static LockClientBuilder builder(String address) {
    return LockClient.builder().environment(Map.of()).address(address);
  }

  static Set<Thread> loopThreads() {
    Set<Thread> threads = new HashSet<>(Thread.getAllStackTraces().keySet());
    threads.removeIf(thread -> !thread.getName().startsWith("lockbroker-io"));
    return threads;
  }

  void awaitWaiters(int count) throws Exception {
    eventually(() -> client.inspect(name).getWaiterCount() == count);
  }

  /** The test's own timeout is the limit. */
  static void eventually(Callable<Boolean> condition) throws Exception {
    while (!condition.call()) {
      Thread.sleep(5);
    }
  }

  static <T> T elsewhere(Callable<T> work) throws Exception {
    return Background.start(work).result().get();
  }

  static <T extends Throwable> T assertFails(Class<T> type, Future<?> future) {
    return assertInstanceOf(type, assertThrows(ExecutionException.class, future::get).getCause());
  }
}
