package examples;

import com.github.lockbroker.LeaderRunner;
import com.github.lockbroker.LockClient;
import com.github.lockbroker.LockRequest;
import com.github.lockbroker.Watch;
import com.github.lockbroker.v1.Contender;
import java.util.Optional;

/** Two candidates lead in turn, while a follower looks on. */
public final class Election {
  private Election() {}

  /** Uses the broker at LOCKBROKER_ADDR. */
  public static void main(String[] args) throws InterruptedException {
    try (LockClient client = LockClient.create();
        Watch<Optional<Contender>> leaders = client.followLeader("scheduler")) {
      LeaderRunner first = campaign(client, "node-a");
      await(leaders, "node-a");
      LeaderRunner second = campaign(client, "node-b");
      first.close();
      await(leaders, "node-b");
      second.close();
    }
  }

  private static LeaderRunner campaign(LockClient client, String node) {
    return client.lead(LockRequest.of("scheduler").campaign(node),
        lease -> System.out.println(node + " starts its work with token " + lease.token()),
        cause -> System.out.println(node + " stops it: " + cause.getMessage()));
  }

  private static void await(Watch<Optional<Contender>> leaders, String node) throws InterruptedException {
    Optional<String> leader;
    do {
      leader = leaders.next().map(Contender::getValue);
    } while (!leader.equals(Optional.of(node)));
    System.out.println(leader.get() + " leads");
  }
}
