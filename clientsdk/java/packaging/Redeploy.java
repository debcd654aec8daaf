import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.security.Security;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TimeZone;
import java.util.logging.Logger;

/** Plays an application server: it runs a program in a class loader, throws that away, and expects no trace. */
public final class Redeploy {
  private static final long PATIENCE_MILLIS = 90_000;

  private Redeploy() {}

  /** Takes the main class, and then its class path. */
  public static void main(String[] args) throws Exception {
    List<Object> before = globals();
    WeakReference<ClassLoader> loader = run(args);
    long limit = System.currentTimeMillis() + PATIENCE_MILLIS;
    while (!loader.refersTo(null)) {
      if (System.currentTimeMillis() > limit) {
        throw new AssertionError("the class loader is kept; threads: " + Thread.getAllStackTraces().keySet());
      }
      Thread.sleep(500);
      System.gc();
    }
    if (!before.equals(globals())) {
      throw new AssertionError("before: " + before + "\nafter: " + globals());
    }
    System.out.println("unloaded");
  }

  private static WeakReference<ClassLoader> run(String[] args) throws Exception {
    List<URL> path = new ArrayList<>();
    for (String entry : List.of(args).subList(1, args.length)) {
      path.add(Path.of(entry).toUri().toURL());
    }
    ClassLoader server = Thread.currentThread().getContextClassLoader();
    URLClassLoader loader = new URLClassLoader(path.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
    Thread.currentThread().setContextClassLoader(loader);
    loader.loadClass(args[0]).getMethod("main", String[].class).invoke(null, (Object) new String[0]);
    Thread.currentThread().setContextClassLoader(server);
    return new WeakReference<>(loader);
  }

  private static List<Object> globals() {
    TimeZone.getDefault(); // The JDK sets a property at the first use.
    Logger root = Logger.getLogger("");
    return List.of(Map.copyOf(System.getProperties()), List.of(Security.getProviders()), root.getLevel(),
        List.of(root.getHandlers()), ManagementFactory.getPlatformMBeanServer().getMBeanCount());
  }
}
