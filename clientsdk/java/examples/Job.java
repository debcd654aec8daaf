package examples;

import com.github.lockbroker.DistributedLock;
import com.github.lockbroker.Lease;
import com.github.lockbroker.LockBusyException;
import com.github.lockbroker.LockClient;
import com.github.lockbroker.LockRequest;

/** Runs a job under a lock, first as a block and then with a re-entrant Lock. */
public final class Job {
  private Job() {}

  /** Uses the broker at LOCKBROKER_ADDR. */
  public static void main(String[] args) throws InterruptedException {
    try (LockClient client = LockClient.create()) {
      client.run(LockRequest.of("jobs/nightly").owner("the first job"), lease -> {
        System.out.println("working with token " + lease.token());

        try (Lease second = client.tryAcquire("jobs/nightly")) {
          System.out.println("also working with token " + second.token());
        } catch (LockBusyException busy) {
          System.out.println("busy: held by " + busy.holders().get(0).getOwner());
        }
      });

      DistributedLock lock = client.lock("jobs/nightly");
      lock.lock();
      try {
        System.out.println("locked with token " + lock.lease().token());
      } finally {
        lock.unlock();
      }
    }
  }
}
