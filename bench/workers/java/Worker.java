import com.google.gson.Gson;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicLong;

/** Runs rounds with Curator or the Java SDK, a thread for each client. bench/worker.go has the protocol. */
public final class Worker {
  private record Seat(int connection, List<String> names, boolean shared) {}

  private record Job(List<String> addresses, List<Seat> seats, boolean fresh, int permits) {}

  private record Reply(long elapsed, long cpu, List<List<long[]>> cycles) {}

  private static final AtomicLong FRESH_NAMES = new AtomicLong();

  private final Job job;
  private final List<Connection> connections = new ArrayList<>();
  private long start;
  private long cpuAtStart;

  private Worker(String library, Job job) throws InterruptedException {
    this.job = job;
    boolean readWrite = job.seats().stream().anyMatch(Seat::shared);
    for (String address : job.addresses()) {
      connections.add(
          library.equals("curator") ? new CuratorConnection(address, readWrite) : new LockbrokerConnection(address));
    }
  }

  /** Takes the library's name. */
  public static void main(String[] args) throws Exception {
    Thread.currentThread().setUncaughtExceptionHandler((thread, failure) -> die(failure));
    Gson json = new Gson();
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    System.out.println("{}");
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      Worker worker = new Worker(args[0], json.fromJson(line, Job.class));
      System.out.println("{}");
      for (long nanos = Long.parseLong(in.readLine()); nanos > 0; nanos = Long.parseLong(in.readLine())) {
        System.out.println(json.toJson(worker.round(nanos)));
      }
      worker.connections.forEach(Connection::close);
      System.out.println("{}");
    }
  }

  private Reply round(long nanos) throws Exception {
    CyclicBarrier ready = new CyclicBarrier(job.seats().size(), () -> {
      cpuAtStart = cpu();
      start = System.nanoTime();
    });
    List<FutureTask<List<long[]>>> clients = new ArrayList<>();
    for (Seat seat : job.seats()) {
      FutureTask<List<long[]>> client = new FutureTask<>(() -> cycle(seat, ready, nanos)) {
        @Override
        protected void setException(Throwable failure) {
          die(failure);
        }
      };
      clients.add(client);
      new Thread(client).start();
    }
    List<List<long[]>> cycles = new ArrayList<>();
    for (FutureTask<List<long[]>> client : clients) {
      cycles.add(client.get());
    }
    return new Reply(now(), cpu() - cpuAtStart, cycles);
  }

  private List<long[]> cycle(Seat seat, CyclicBarrier ready, long nanos) throws Exception {
    Connection connection = connections.get(seat.connection());
    Callable<Connection.Held> lock = connection.lock(seat.names(), seat.shared(), job.permits());
    List<long[]> cycles = new ArrayList<>();
    ready.await();
    do {
      if (job.fresh()) {
        lock = connection.lock(List.of(seat.names().get(0) + "-" + FRESH_NAMES.incrementAndGet()), false, 0);
      }
      long asked = now();
      Connection.Held held = lock.call();
      long granted = now();
      Thread.yield();
      cycles.add(new long[] {asked, granted, now(), held.token()});
      held.release().close();
    } while (now() < nanos);
    return cycles;
  }

  private long now() {
    return System.nanoTime() - start;
  }

  private static long cpu() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
  }

  private static void die(Throwable failure) {
    failure.printStackTrace();
    Runtime.getRuntime().halt(1);
  }
}
