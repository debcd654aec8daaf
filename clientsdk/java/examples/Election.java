package examples;

import com.github.lockbroker.Lease;
import com.github.lockbroker.LockClient;
import com.github.lockbroker.LockRequest;
import com.github.lockbroker.Watch;
import com.github.lockbroker.v1.Contender;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Two candidates lead in turn, while a follower looks on. */
public final class Election {
  private Election() {}

  /** Uses the broker at LOCKBROKER_ADDR. */
  public static void main(String[] args) throws InterruptedException {
    LockRequest election = LockRequest.of("scheduler");
    try (LockClient client = LockClient.create();
        Watch<Optional<Contender>> leaders = client.followLeader("scheduler")) {
      CompletableFuture<Lease> successor;
      try (Lease first = client.acquire(election.campaign("node-a"))) {
        successor = client.acquireAsync(election.campaign("node-b"));
        show(leaders, first);
      }
      try (Lease second = successor.join()) {
        show(leaders, second);
      }
    }
  }

  private static void show(Watch<Optional<Contender>> leaders, Lease expected) throws InterruptedException {
    Optional<Contender> leader;
    do {
      leader = leaders.next().filter(contender -> contender.getFencingToken() == expected.token());
    } while (leader.isEmpty());
    System.out.println(leader.get().getValue() + " leads");
  }
}
