import com.github.lockbroker.Lease;
import com.github.lockbroker.LockClient;
import com.github.lockbroker.LockRequest;
import java.util.List;
import java.util.concurrent.Callable;

/** lockbroker's Java SDK, through its blocking calls. */
final class LockbrokerConnection implements Connection {
  private final LockClient client;

  LockbrokerConnection(String address) throws InterruptedException {
    client = LockClient.builder().address(address).build();
    client.ensureHealthy();
  }

  @Override
  public Callable<Held> lock(List<String> names, boolean shared, int permits) {
    LockRequest plain = names.size() > 1 ? LockRequest.ofAll(names) : LockRequest.of(names.get(0));
    LockRequest request = permits > 0 ? plain.permits(permits) : shared ? plain.shared() : plain;
    return () -> {
      Lease lease = client.acquire(request);
      return new Held(lease.token(), lease);
    };
  }

  @Override
  public void close() {
    client.close();
  }
}
