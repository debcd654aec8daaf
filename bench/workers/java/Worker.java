import com.google.gson.Gson;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** Runs rounds with Curator or the Java SDK, a thread for each request. bench/worker.go has the protocol. */
public final class Worker {
  private record Seat(int connection, List<String> names, boolean shared) {}

  private record Job(List<String> addresses, List<Seat> seats, boolean fresh, int permits, int threads) {}

  private record Arrival(long at, long hold, int seat, List<String> names) {}

  private record Reply(long elapsed, long cpu, List<List<long[]>> cycles) {}

  private static final AtomicLong FRESH_NAMES = new AtomicLong();
  private static final ExecutorService THREADS = Executors.newCachedThreadPool();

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
      for (String command = in.readLine(); !command.equals("0"); command = in.readLine()) {
        Reply reply = command.startsWith("[")
            ? worker.offer(json.fromJson(command, Arrival[].class))
            : worker.round(Long.parseLong(command));
        System.out.println(json.toJson(reply));
      }
      worker.connections.forEach(Connection::close);
      System.out.println("{}");
    }
    THREADS.shutdown();
  }

  private Reply round(long nanos) throws Exception {
    CyclicBarrier ready = new CyclicBarrier(job.seats().size(), this::startClock);
    List<Future<List<long[]>>> clients = new ArrayList<>();
    for (Seat seat : job.seats()) {
      clients.add(spawn(() -> cycle(seat, ready, nanos)));
    }
    return reply(results(clients));
  }

  private Reply offer(Arrival[] arrivals) throws Exception {
    Semaphore spareThreads = new Semaphore(job.threads());
    List<Future<long[]>> cycles = new ArrayList<>(arrivals.length);
    startClock();
    for (Arrival arrival : arrivals) {
      Seat seat = job.seats().get(arrival.seat());
      sleepUntil(arrival.at());
      spareThreads.acquire();
      cycles.add(spawn(() -> {
        Callable<Connection.Held> lock = connections.get(seat.connection()).lock(arrival.names(), seat.shared(), 0);
        long[] cycle = cycleOnce(lock, arrival.at(), arrival.hold());
        spareThreads.release();
        return cycle;
      }));
    }
    return reply(List.of(results(cycles)));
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
      cycles.add(cycleOnce(lock, now(), 0));
    } while (now() < nanos);
    return cycles;
  }

  private long[] cycleOnce(Callable<Connection.Held> lock, long asked, long hold) throws Exception {
    Connection.Held held = lock.call();
    long granted = now();
    sleepUntil(granted + hold);
    Thread.yield();
    long[] cycle = {asked, granted, now(), held.token()};
    held.release().close();
    return cycle;
  }

  private static <T> Future<T> spawn(Callable<T> work) {
    FutureTask<T> task = new FutureTask<>(work) {
      @Override
      protected void setException(Throwable failure) {
        die(failure);
      }
    };
    THREADS.execute(task);
    return task;
  }

  private static <T> List<T> results(List<Future<T>> tasks) throws Exception {
    List<T> results = new ArrayList<>();
    for (Future<T> task : tasks) {
      results.add(task.get());
    }
    return results;
  }

  private void startClock() {
    cpuAtStart = cpu();
    start = System.nanoTime();
  }

  private Reply reply(List<List<long[]>> cycles) {
    return new Reply(now(), cpu() - cpuAtStart, cycles);
  }

  private void sleepUntil(long time) {
    for (long left = time - now(); left > 0; left = time - now()) {
      LockSupport.parkNanos(left);
    }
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
