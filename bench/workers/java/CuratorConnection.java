import java.util.List;
import java.util.concurrent.Callable;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.locks.InterProcessLock;
import org.apache.curator.framework.recipes.locks.InterProcessMultiLock;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessReadWriteLock;
import org.apache.curator.framework.recipes.locks.InterProcessSemaphoreV2;
import org.apache.curator.retry.ExponentialBackoffRetry;

/** Curator's recipes. */
final class CuratorConnection implements Connection {
  private final CuratorFramework client;
  private final boolean readWrite;

  /** Curator's writers exclude readers only if they too come from the read-write recipe. */
  CuratorConnection(String address, boolean readWrite) throws InterruptedException {
    this.readWrite = readWrite;
    client = CuratorFrameworkFactory.builder()
        .connectString(address)
        .retryPolicy(new ExponentialBackoffRetry(1000, 3))
        .ensembleTracker(false) // stay on the server that the driver chose
        .build();
    client.start();
    client.blockUntilConnected();
  }

  @Override
  public Callable<Held> lock(List<String> names, boolean shared, int permits) {
    List<String> paths = names.stream().map(name -> "/curator/" + name).toList();
    if (permits > 0) {
      InterProcessSemaphoreV2 semaphore = new InterProcessSemaphoreV2(client, paths.get(0), permits);
      return () -> new Held(0, semaphore.acquire());
    }
    InterProcessLock lock = recipe(paths, shared);
    return () -> {
      lock.acquire();
      return new Held(0, lock::release);
    };
  }

  private InterProcessLock recipe(List<String> paths, boolean shared) {
    if (paths.size() > 1) {
      return new InterProcessMultiLock(client, paths);
    }
    if (readWrite) {
      InterProcessReadWriteLock both = new InterProcessReadWriteLock(client, paths.get(0));
      return shared ? both.readLock() : both.writeLock();
    }
    return new InterProcessMutex(client, paths.get(0));
  }

  @Override
  public void close() {
    client.close();
  }
}
