package adapter;

import com.github.lockbroker.BrokerFaultException;
import com.github.lockbroker.BrokerUnavailableException;
import com.github.lockbroker.ClientClosedException;
import com.github.lockbroker.DeadlockException;
import com.github.lockbroker.InvalidRequestException;
import com.github.lockbroker.KindMismatchException;
import com.github.lockbroker.LeaseHandle;
import com.github.lockbroker.LeaseReleasedException;
import com.github.lockbroker.LimitExceededException;
import com.github.lockbroker.LockBusyException;
import com.github.lockbroker.LockLostException;
import com.github.lockbroker.LockRequest;
import com.github.lockbroker.LockbrokerException;
import com.github.lockbroker.PermissionDeniedException;
import com.github.lockbroker.v1.Contender;
import com.github.lockbroker.v1.Kind;
import com.github.lockbroker.v1.LockState;
import com.github.lockbroker.v1.Mode;
import com.github.lockbroker.v1.Policy;
import io.opentelemetry.api.trace.propagation.W3CTraceContextPropagator;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.propagation.TextMapGetter;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletionException;

/** The scenarios' messages. */
final class Messages {
  private static final Map<Class<?>, String> KINDS = Map.ofEntries(
      Map.entry(LockBusyException.class, "busy"),
      Map.entry(DeadlockException.class, "busy"),
      Map.entry(LockLostException.class, "lost"),
      Map.entry(BrokerUnavailableException.class, "unavailable"),
      Map.entry(InvalidRequestException.class, "invalid"),
      Map.entry(PermissionDeniedException.class, "denied"),
      Map.entry(KindMismatchException.class, "mismatch"),
      Map.entry(LimitExceededException.class, "limit"),
      Map.entry(BrokerFaultException.class, "internal"),
      Map.entry(ClientClosedException.class, "closed"),
      Map.entry(LeaseReleasedException.class, "released"),
      Map.entry(CancellationException.class, "cancelled"));

  record Request(int id, String op, int client, int lease, int target, String address, boolean tls, String caFile,
      String certFile, String keyFile, String tokenFile, String name, List<String> names, Long waitMs, Long ttlMs,
      String owner, boolean unfair, boolean shared, Integer permits, String campaign, String file, int times,
      String prefix, long token, long ms, boolean work, String traceparent, String tracestate, Long minHoldMs,
      Long maxHoldMs, boolean failOnDeadlock, Request inner, String how, String text) {}

  private Messages() {}

  static LockRequest toLockRequest(Request request) {
    LockRequest lock = request.names() != null ? LockRequest.ofAll(request.names()) : LockRequest.of(request.name());
    lock = request.waitMs() == null ? lock : lock.waitAtMost(Duration.ofMillis(request.waitMs()));
    lock = request.ttlMs() == null ? lock : lock.ttl(Duration.ofMillis(request.ttlMs()));
    lock = request.owner() == null ? lock : lock.owner(request.owner());
    lock = request.permits() == null ? lock : lock.permits(request.permits());
    lock = request.campaign() == null ? lock : lock.campaign(request.campaign());
    lock = request.minHoldMs() == null ? lock : lock.minHold(Duration.ofMillis(request.minHoldMs()));
    lock = request.maxHoldMs() == null ? lock : lock.maxHold(Duration.ofMillis(request.maxHoldMs()));
    lock = request.failOnDeadlock() ? lock.failOnDeadlock(true) : lock;
    lock = request.unfair() ? lock.unfair() : lock;
    return request.shared() ? lock.shared() : lock;
  }

  static Map<String, Object> error(Throwable thrown) {
    Throwable error = thrown instanceof CompletionException ? thrown.getCause() : thrown;
    Map<String, Object> json = new HashMap<>();
    json.put("kind", KINDS.getOrDefault(error.getClass(), "other"));
    json.put("message", error.toString());
    if (error instanceof LockbrokerException failure) {
      json.put("word", failure.kind().toString());
      json.put("reason", failure.reason());
    }
    if (error instanceof LockBusyException busy) {
      json.put("holders", contenders(busy.holders()));
    }
    if (error instanceof DeadlockException deadlock) {
      json.put("cycle", deadlock.cycle().stream()
          .map(step -> Map.of("name", step.getName(), "blocked_by", step.getBlockedBy())).toList());
    }
    return json;
  }

  /** Returns the trace in which a request is made. */
  static Context trace(Request request) {
    return W3CTraceContextPropagator.getInstance().extract(Context.root(), request, new TextMapGetter<>() {
      @Override
      @SuppressWarnings("deprecation") // Older versions require it.
      public Iterable<String> keys(Request from) {
        return List.of("traceparent", "tracestate");
      }

      @Override
      public String get(Request from, String key) {
        return key.equals("traceparent") ? from.traceparent() : from.tracestate();
      }
    });
  }

  static Map<String, Object> lock(LockState lock) {
    String kind = lock.getKind() == Kind.KIND_UNSPECIFIED ? "" : lock.getKind().name().replace("KIND_", "");
    return Map.of("name", lock.getName(), "kind", kind.toLowerCase(Locale.ROOT), "permits", lock.getPermits(),
        "holders", contenders(lock.getHoldersList()), "waiters", contenders(lock.getWaitersList()));
  }

  static Map<String, Object> contender(Contender contender) {
    return Map.of("owner", contender.getOwner(), "token", Long.toString(contender.getFencingToken()),
        "shared", contender.getMode() == Mode.MODE_SHARED, "unfair", contender.getPolicy() == Policy.POLICY_UNFAIR,
        "value", contender.getValue(), "released", contender.getReleased(),
        "expires_in_ms", contender.getExpiresIn().getSeconds() * 1000 + contender.getExpiresIn().getNanos() / 1_000_000,
        "waited_ms", contender.getWaited().getSeconds() * 1000 + contender.getWaited().getNanos() / 1_000_000,
        "waits_for", contender.getWaitsForList().stream().map(wait -> wait.getName()).toList());
  }

  static Map<String, Object> tokens(List<Long> tokens) {
    return Map.of("tokens", decimal(tokens));
  }

  static Map<String, Object> handle(LeaseHandle handle) {
    return Map.of("tokens", decimal(handle.tokens()), "text", handle.text(), "left_ms", handle.remaining().toMillis(),
        "shown", handle.toString());
  }

  static List<String> decimal(List<Long> tokens) {
    return tokens.stream().map(String::valueOf).toList();
  }

  private static List<Map<String, Object>> contenders(List<Contender> contenders) {
    return contenders.stream().map(Messages::contender).toList();
  }
}
