package examples;

import com.github.lockbroker.LeaseHandle;
import com.github.lockbroker.LockBusyException;
import com.github.lockbroker.LockClient;
import com.github.lockbroker.LockRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** Steps that each run in a process of their own: two that share a lock, and a job that only one host runs. */
public final class Pipeline {
  private Pipeline() {}

  /** Takes "begin FILE", "end FILE" or "report". Whoever can read the file can release the lock. */
  public static void main(String[] args) throws InterruptedException, IOException {
    try (LockClient client = LockClient.create()) {
      switch (args[0]) {
        case "begin" -> {
          LeaseHandle handle = client.acquireLease(LockRequest.of("deploy").ttl(Duration.ofMinutes(30)));
          Files.writeString(Path.of(args[1]), handle.text());
        }
        case "end" -> System.out.println("was held: " + client.handle(Files.readString(Path.of(args[1]))).release());
        default -> report(client);
      }
    }
  }

  private static void report(LockClient client) throws InterruptedException {
    LockRequest hourly = LockRequest.of("jobs/report").waitAtMost(Duration.ZERO)
        .minHold(Duration.ofMinutes(5)).maxHold(Duration.ofMinutes(50));
    try {
      client.run(hourly, lease -> System.out.println("reported"));
    } catch (LockBusyException busy) {
      System.out.println("another host has it");
    }
  }
}
