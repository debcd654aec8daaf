import com.github.lockbroker.LockClient;

/** Keeps its client in a static field, and never closes it. */
public final class Careless {
  private static final LockClient CLIENT = LockClient.create();

  private Careless() {}

  /** Uses the broker at LOCKBROKER_ADDR. */
  public static void main(String[] args) throws InterruptedException {
    CLIENT.acquireAsync("careless").join().close();
    CLIENT.inspect("careless");
  }
}
