package com.github.lockbroker.transport;

import io.grpc.LoadBalancerRegistry;
import io.grpc.NameResolverRegistry;
import io.grpc.internal.PickFirstLoadBalancerProvider;
import io.netty.util.internal.logging.InternalLoggerFactory;
import io.netty.util.internal.logging.JdkLoggerFactory;
import java.util.List;
import java.util.logging.Level;
import java.util.logging.Logger;

/** Sets up the jar's own copies of gRPC and Netty. The application's are other classes, and are not touched. */
public final class Libraries {
  /** Loggers forget their levels unless they are referred to. */
  private static final List<Logger> QUIETENED = List.of(
      // At lower levels they log whole frames, with tokens and lease ids.
      quieten("com.github.lockbroker.shaded", Level.WARNING),
      // It warns if packaging has dropped the service files, but the SDK resolves names itself.
      quieten(NameResolverRegistry.class.getName(), Level.SEVERE));

  static {
    InternalLoggerFactory.setDefaultFactory(JdkLoggerFactory.INSTANCE);
    // This too is found through a service file otherwise.
    LoadBalancerRegistry.getDefaultRegistry().register(new PickFirstLoadBalancerProvider());
  }

  private Libraries() {}

  /** Comes before any use of them. Loading this class does the work, once. */
  public static void setUp() {}

  private static Logger quieten(String name, Level level) {
    Logger logger = Logger.getLogger(name);
    if (logger.getLevel() == null) {
      logger.setLevel(level);
    }
    return logger;
  }
}
