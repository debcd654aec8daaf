package examples;

import com.github.lockbroker.LockClient;
import java.io.IOException;
import java.util.Map;

/** Runs lockbroker dev, from PATH, for a test. It needs no ZooKeeper. Copy it into your project. */
public final class DevBroker implements AutoCloseable {
  private static final String READY = "listening on ";

  private final Process process;
  private final String address;

  /** Starts a broker on a free port. */
  public DevBroker() throws IOException {
    this("127.0.0.1:0");
  }

  /** Starts a broker, and waits until it listens. */
  public DevBroker(String listen) throws IOException {
    process = new ProcessBuilder("lockbroker", "dev", "--listen", listen)
        .redirectError(ProcessBuilder.Redirect.DISCARD)
        .start();
    String line = process.inputReader().readLine();
    if (line == null || !line.startsWith(READY)) {
      close();
      throw new IOException("lockbroker dev --listen " + listen + " did not start");
    }
    address = line.substring(READY.length());
  }

  /** Returns where it listens. */
  public String address() {
    return address;
  }

  /** Returns a new client of this broker. */
  public LockClient client() {
    return LockClient.builder().environment(Map.of()).address(address).build();
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
