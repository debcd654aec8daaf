package adapter;

import com.github.lockbroker.BrokerUnavailableException;
import com.github.lockbroker.ClientClosedException;
import com.github.lockbroker.InvalidRequestException;
import com.github.lockbroker.KindMismatchException;
import com.github.lockbroker.LimitExceededException;
import com.github.lockbroker.LockBusyException;
import com.github.lockbroker.LockLostException;
import com.github.lockbroker.LockbrokerException;
import com.github.lockbroker.PermissionDeniedException;
import com.github.lockbroker.v1.Contender;
import com.github.lockbroker.v1.Kind;
import com.github.lockbroker.v1.LockState;
import com.github.lockbroker.v1.Mode;
import com.github.lockbroker.v1.Policy;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletionException;

/** The scenarios' messages. */
final class Messages {
  private static final Map<Class<?>, String> KINDS = Map.of(
      LockBusyException.class, "busy",
      LockLostException.class, "lost",
      BrokerUnavailableException.class, "unavailable",
      InvalidRequestException.class, "invalid",
      PermissionDeniedException.class, "denied",
      KindMismatchException.class, "mismatch",
      LimitExceededException.class, "limit",
      ClientClosedException.class, "closed",
      CancellationException.class, "cancelled");

  record Request(int id, String op, int client, int lease, int target, String address, boolean tls, String caFile,
      String certFile, String keyFile, String tokenFile, String name, List<String> names, Long waitMs, Long ttlMs,
      String owner, boolean unfair, boolean shared, Integer permits, String campaign, String file, int times,
      String prefix, long token) {}

  private Messages() {}

  static Map<String, Object> error(Throwable thrown) {
    Throwable error = thrown instanceof CompletionException ? thrown.getCause() : thrown;
    Map<String, Object> json = new HashMap<>();
    json.put("kind", KINDS.getOrDefault(error.getClass(), "other"));
    json.put("message", error.toString());
    if (error instanceof LockbrokerException failure) {
      json.put("reason", failure.reason());
    }
    if (error instanceof LockBusyException busy) {
      json.put("holders", contenders(busy.holders()));
    }
    return json;
  }

  static Map<String, Object> lock(LockState lock) {
    String kind = lock.getKind() == Kind.KIND_UNSPECIFIED ? "" : lock.getKind().name().replace("KIND_", "");
    return Map.of("name", lock.getName(), "kind", kind.toLowerCase(Locale.ROOT), "permits", lock.getPermits(),
        "holders", contenders(lock.getHoldersList()), "waiters", contenders(lock.getWaitersList()));
  }

  static Map<String, Object> contender(Contender contender) {
    return Map.of("owner", contender.getOwner(), "token", Long.toString(contender.getFencingToken()),
        "shared", contender.getMode() == Mode.MODE_SHARED, "unfair", contender.getPolicy() == Policy.POLICY_UNFAIR,
        "value", contender.getValue());
  }

  static Map<String, Object> tokens(List<Long> tokens) {
    return Map.of("tokens", tokens.stream().map(String::valueOf).toList());
  }

  private static List<Map<String, Object>> contenders(List<Contender> contenders) {
    return contenders.stream().map(Messages::contender).toList();
  }
}
