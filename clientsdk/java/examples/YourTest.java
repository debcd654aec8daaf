package examples;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.github.lockbroker.Lease;
import com.github.lockbroker.LockBusyException;
import com.github.lockbroker.LockClient;
import org.junit.jupiter.api.Test;

/** How a program's own test gets a broker. */
class YourTest {
  @Test
  void onlyOneJobRuns() throws Exception {
    try (DevBroker broker = new DevBroker(); LockClient client = broker.client(); Lease job = client.acquire("job")) {
      assertTrue(job.isHeld());
      assertThrows(LockBusyException.class, () -> client.tryAcquire("job"));
    }
  }
}
