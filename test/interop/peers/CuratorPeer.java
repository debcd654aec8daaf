import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.retry.ExponentialBackoffRetry;

/** Locks with Curator's InterProcessMutex and its defaults. interop_test.go has the commands. */
public final class CuratorPeer {
  private CuratorPeer() {}

  /** Takes ZooKeeper's address, the lock's directory and the counter's file. */
  public static void main(String[] args) throws Exception {
    Path counter = Path.of(args[2]);
    try (CuratorFramework client =
        CuratorFrameworkFactory.newClient(args[0], new ExponentialBackoffRetry(1000, 3))) {
      client.start();
      InterProcessMutex lock = new InterProcessMutex(client, args[1]);
      BufferedReader in =
          new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String command = in.readLine(); command != null; command = in.readLine()) {
        switch (command) {
          case "lock" -> lock.acquire();
          case "unlock" -> lock.release();
          default -> {
            int value = Integer.parseInt(Files.readString(counter));
            Thread.sleep(1);
            Files.writeString(counter, Integer.toString(value + 1));
          }
        }
        System.out.println(command);
      }
    }
  }
}
