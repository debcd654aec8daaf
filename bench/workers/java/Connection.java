import java.util.List;
import java.util.concurrent.Callable;

/** One connection of a lock library. */
interface Connection {
  /** A held lock. The token is 0 if the library has none. */
  record Held(long token, AutoCloseable release) {}

  /** Returns what acquires a lock, as often as it is called. Permits above 0 make a semaphore. */
  Callable<Held> lock(List<String> names, boolean shared, int permits);

  void close();
}
