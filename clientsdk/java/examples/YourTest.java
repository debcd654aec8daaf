package examples;

import static org.junit.jupiter.api.Assertions.assertThrows;

import com.github.lockbroker.LockBusyException;
import com.github.lockbroker.LockClient;
import com.github.lockbroker.testing.DevBrokerExtension;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** How a program's own test gets a broker. */
@ExtendWith(DevBrokerExtension.class)
class YourTest {
  @Test
  void onlyOneJobRuns(LockClient one, LockClient other) throws InterruptedException {
    one.run("job", lease -> assertThrows(LockBusyException.class, () -> other.tryAcquire("job")));
  }
}
