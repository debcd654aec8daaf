package com.github.lockbroker.testing;

import com.github.lockbroker.LockClient;
import java.io.BufferedReader;
import java.io.IOException;
import java.util.Map;

/**
 * A throwaway broker for a test, which needs no ZooKeeper. It runs {@code lockbroker dev} from PATH, and ends with
 * this process even if that is killed. It needs no test framework; for JUnit there is {@link DevBrokerExtension}.
 */
public final class DevBroker implements AutoCloseable {
  private static final String READY = "listening on ";
  /** Becomes the broker, beside a watcher that kills it when standard input ends. */
  private static final String SCRIPT =
      "exec 3<&0; (read -r _ <&3; kill -9 $$) >/dev/null 2>&1 & exec lockbroker dev --listen \"$1\"";

  private final Process process;
  private final String address;

  /** Starts a broker on a free port. */
  public DevBroker() throws IOException {
    this("127.0.0.1:0");
  }

  /** Starts a broker, and waits until it listens. */
  public DevBroker(String listen) throws IOException {
    ProcessBuilder command = new ProcessBuilder("sh", "-c", SCRIPT, "sh", listen).redirectErrorStream(true);
    command.environment().keySet().removeIf(variable -> variable.startsWith("LOCKBROKER_"));
    process = command.start();
    BufferedReader output = process.inputReader();
    StringBuilder before = new StringBuilder();
    String line = output.readLine();
    for (; line != null && !line.startsWith(READY); line = output.readLine()) {
      before.append('\n').append(line);
    }
    if (line == null) {
      close();
      throw new IOException("lockbroker dev did not start:" + before);
    }
    address = line.substring(READY.length());
    Thread drain = new Thread(() -> output.lines().forEach(ignored -> { }), "lockbroker-dev-output");
    drain.setDaemon(true);
    drain.start();
  }

  /** Returns where it listens. */
  public String address() {
    return address;
  }

  /** Returns a new client of this broker, which reads no environment variables. */
  public LockClient client() {
    return LockClient.builder().environment(Map.of()).address(address).build();
  }

  /** Kills the broker, and waits until it has gone. */
  @Override
  public void close() {
    process.toHandle().destroyForcibly();
    process.onExit().join();
  }
}
