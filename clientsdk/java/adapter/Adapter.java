package adapter;

import static adapter.Messages.toLockRequest;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import adapter.Messages.Request;
import com.github.lockbroker.LeaderRunner;
import com.github.lockbroker.Lease;
import com.github.lockbroker.LeaseHandle;
import com.github.lockbroker.LockClient;
import com.github.lockbroker.LockClientBuilder;
import com.github.lockbroker.LockRequest;
import com.github.lockbroker.Watch;
import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import io.opentelemetry.context.Context;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;

/** Lets the conformance scenarios drive the Java SDK. Gson comes with gRPC. */
public final class Adapter {
  private static final Map<String, Object> NOTHING = Map.of();

  private final Gson json =
      new GsonBuilder().setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES).create();
  private final PrintWriter output = new PrintWriter(System.out, true, UTF_8);
  private final Executor threads = Context.taskWrapping(Executors.newCachedThreadPool());
  // These are keyed by the id of a request.
  private final Map<Integer, LockClient> clients = new ConcurrentHashMap<>();
  private final Map<Integer, Lease> leases = new ConcurrentHashMap<>();
  private final Map<Integer, Runnable> cancels = new ConcurrentHashMap<>();
  private final Map<Integer, CountDownLatch> gates = new ConcurrentHashMap<>();

  private Adapter() {}

  /** Serves requests until standard input ends. */
  public static void main(String[] args) throws IOException {
    Adapter adapter = new Adapter();
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      adapter.serve(adapter.json.fromJson(line, Request.class));
    }
    System.exit(0);
  }

  private void serve(Request request) {
    Context trace = Messages.trace(request);
    completedFuture(request).thenCompose(trace.wrapFunction(this::run)).whenComplete((reply, error) -> {
      cancels.remove(request.id());
      send(request, error == null ? reply : Map.of("error", Messages.error(error)));
    });
  }

  private CompletableFuture<Map<String, Object>> run(Request request) {
    LockClient client = clients.get(request.client());
    Lease lease = leases.get(request.lease());
    String name = Objects.toString(request.name(), "");
    return switch (request.op()) {
      case "open" -> blocking(() -> open(request));
      case "close" -> blocking(() -> close(client));
      case "acquire" -> acquire(client, request);
      case "cancel" -> {
        Optional.ofNullable(cancels.get(request.target())).ifPresent(Runnable::run);
        yield completedFuture(NOTHING);
      }
      case "held" -> completedFuture(Map.of("held", lease.isHeld()));
      case "release" -> lease.releaseAsync().thenApply(done -> NOTHING);
      case "downgrade" -> lease.downgradeAsync().thenApply(done -> NOTHING);
      case "guard" -> blocking(() -> guard(client, request));
      case "nest" -> blocking(() -> nest(client, request));
      case "proceed" -> {
        gates.remove(request.target()).countDown();
        yield completedFuture(NOTHING);
      }
      case "take" -> cancellable(request, client.acquireLeaseAsync(toLockRequest(request))).thenApply(Messages::handle);
      case "renew" -> {
        LeaseHandle handle = client.handle(request.text());
        yield handle.renewAsync().thenApply(done -> Messages.handle(handle));
      }
      case "give_back" -> client.handle(request.text()).releaseAsync().thenApply(held -> Map.of("held", held));
      case "lead" -> lead(client, request);
      case "exit" -> blocking(() -> exit(request));
      case "count" -> blocking(() -> count(client, request));
      case "inspect" -> client.inspectAsync(name).thenApply(lock -> Map.of("lock", Messages.lock(lock)));
      case "list" -> blocking(() ->
          Map.of("locks", client.list(Objects.toString(request.prefix(), "")).map(Messages::lock).toList()));
      case "check" -> client.checkAsync(name, request.token()).thenApply(current -> Map.of("current", current));
      case "revoke" -> client.revokeAsync(name, request.token()).thenApply(Messages::tokens);
      case "watch" -> follow(request, client.watch(name),
          lock -> Map.of("event", "state", "lock", Messages.lock(lock)));
      case "follow" -> follow(request, client.followLeader(name), leader -> leader.isEmpty()
          ? Map.of("event", "leader") : Map.of("event", "leader", "leader", Messages.contender(leader.get())));
      default -> throw new IllegalArgumentException("unknown op " + request.op());
    };
  }

  private Map<String, Object> open(Request request) {
    LockClientBuilder builder = LockClient.builder();
    Optional.ofNullable(request.address()).ifPresent(builder::address);
    Optional.ofNullable(request.ttlMs()).map(Duration::ofMillis).ifPresent(builder::ttl);
    Optional.ofNullable(request.owner()).ifPresent(builder::owner);
    Optional.ofNullable(request.caFile()).map(Path::of).ifPresent(builder::caFile);
    Optional.ofNullable(request.certFile()).map(Path::of).ifPresent(builder::certFile);
    Optional.ofNullable(request.keyFile()).map(Path::of).ifPresent(builder::keyFile);
    Optional.ofNullable(request.tokenFile()).map(Path::of).ifPresent(builder::tokenFile);
    if (request.tls()) {
      builder.tls(true);
    }
    clients.put(request.id(), builder.build());
    return NOTHING;
  }

  private static Map<String, Object> close(LockClient client) {
    client.close();
    return NOTHING;
  }

  private CompletableFuture<Map<String, Object>> acquire(LockClient client, Request request) {
    return cancellable(request, client.acquireAsync(withPositions(request, request))).thenApply(lease -> {
      leases.put(request.id(), lease);
      lease.onLost().thenAccept(loss -> send(request, Map.of("event", "lost", "error", Messages.error(loss))));
      return Messages.tokens(lease.tokens());
    });
  }

  private <T> CompletableFuture<T> cancellable(Request request, CompletableFuture<T> wait) {
    cancels.put(request.id(), () -> wait.cancel(true));
    return wait;
  }

  private LockRequest withPositions(Request request, Request lock) {
    return toLockRequest(lock).onPosition(position -> send(request, Map.of("event", "queued", "position", position)));
  }

  private Map<String, Object> nest(LockClient client, Request request) throws Exception {
    LockRequest outer = toLockRequest(request);
    Callable<Map<String, Object>> inner = () -> {
      client.acquire(withPositions(request, request.inner())).release();
      return NOTHING;
    };
    if ("bare".equals(request.how())) {
      Lease lease = client.acquire(outer);
      awaitProceed(request, lease);
      CompletableFuture.delayedExecutor(request.ms(), TimeUnit.MILLISECONDS, threads).execute(lease::close);
      return inner.call();
    }
    return client.call(outer, lease -> {
      awaitProceed(request, lease);
      if (!"spawned".equals(request.how())) {
        return completedFuture(inner.call());
      }
      var child = blocking(inner);
      Thread.sleep(request.ms());
      return child;
    }).join();
  }

  private void awaitProceed(Request request, Lease lease) throws InterruptedException {
    CountDownLatch gate = new CountDownLatch(1);
    gates.put(request.id(), gate);
    send(request, Map.of("event", "entered", "tokens", Messages.decimal(lease.tokens())));
    gate.await();
  }

  private Map<String, Object> guard(LockClient client, Request request) throws InterruptedException {
    client.run(toLockRequest(request), lease -> {
      send(request, Map.of("event", "entered"));
      lease.onLost().join();
      linger(request, "leaving");
    });
    return NOTHING;
  }

  private CompletableFuture<Map<String, Object>> lead(LockClient client, Request request) {
    AtomicInteger terms = new AtomicInteger();
    LeaderRunner runner = client.lead(toLockRequest(request), lease -> {
      send(request, Map.of("event", "started", "tokens", Messages.decimal(lease.tokens())));
      if (terms.incrementAndGet() <= request.times()) {
        send(request, Map.of("event", "returned"));
        throw new IOException("the work has failed");
      }
      if (request.work()) {
        lease.onLost().join();
      }
      linger(request, "returned");
    }, cause -> {
      send(request, Map.of("event", "stopping", "error", Messages.error(cause)));
      linger(request, "stopped");
    });
    cancels.put(request.id(), () -> threads.execute(runner::close));
    return runner.onEnd().thenCompose(closed -> CompletableFuture.failedFuture(new CancellationException()));
  }

  private Map<String, Object> exit(Request request) {
    Runtime.getRuntime().addShutdownHook(new Thread(() -> linger(request, "leaving")));
    System.exit(0);
    return NOTHING;
  }

  /** Stands for work that takes its time to end, whatever interrupts it. */
  private void linger(Request request, String event) {
    new CompletableFuture<Void>().completeOnTimeout(null, request.ms(), TimeUnit.MILLISECONDS).join();
    send(request, Map.of("event", event));
  }

  private static Map<String, Object> count(LockClient client, Request request)
      throws InterruptedException, IOException {
    Path file = Path.of(request.file());
    for (int i = 0; i < request.times(); i++) {
      try (Lease lease = client.acquire(toLockRequest(request))) {
        lease.ensureHeld();
        int number = Integer.parseInt(Files.readString(file).strip());
        Thread.sleep(1);
        Files.writeString(file, Integer.toString(number + 1));
      }
    }
    return NOTHING;
  }

  private <T> CompletableFuture<Map<String, Object>> follow(
      Request request, Watch<T> watch, Function<T, Map<String, Object>> toEvent) {
    cancels.put(request.id(), watch::close);
    return blocking(() -> {
      while (true) {
        send(request, toEvent.apply(watch.next()));
      }
    });
  }

  private CompletableFuture<Map<String, Object>> blocking(Callable<Map<String, Object>> work) {
    return CompletableFuture.supplyAsync(() -> {
      try {
        return work.call();
      } catch (Exception e) {
        throw e instanceof CompletionException wrapped ? wrapped : new CompletionException(e);
      }
    }, threads);
  }

  private void send(Request request, Map<String, Object> fields) {
    Map<String, Object> message = new HashMap<>(fields);
    message.put("id", request.id());
    output.println(json.toJson(message));
  }
}
