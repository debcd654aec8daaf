package com.github.lockbroker;

import com.github.lockbroker.transport.Address;
import com.github.lockbroker.transport.Brokers;
import com.github.lockbroker.transport.Clock;
import com.github.lockbroker.transport.Credentials;
import com.github.lockbroker.transport.Libraries;
import com.github.lockbroker.transport.Loop;
import com.github.lockbroker.transport.Workers;
import com.github.lockbroker.v1.Reason;
import java.net.InetAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;

/**
 * A client's settings. One that is not given comes from the environment variable named here. The
 * files are read again each second, so they can be rotated.
 */
public final class LockClientBuilder {
  private static final String DEFAULT_ADDRESS = "127.0.0.1:5625";

  private Map<String, String> environment = System.getenv();
  private Brokers.Resolver resolver = InetAddress::getAllByName;
  private Clock clock = new Clock();
  private int idleSeconds = Session.IDLE_SECONDS;
  private String address;
  private Duration ttl = Duration.ofSeconds(10);
  private String owner;
  private boolean failOnDeadlock;
  private Boolean tls;
  private Path caFile;
  private Path certFile;
  private Path keyFile;
  private Path tokenFile;

  LockClientBuilder() {}

  /**
   * Sets host:port or unix:///path, or several with commas between. A host name stands for every
   * address that it resolves to. LOCKBROKER_ADDR; else 127.0.0.1:5625.
   */
  public LockClientBuilder address(String addresses) {
    address = Objects.requireNonNull(addresses);
    return this;
  }

  /** Sets the default for {@link LockRequest#ttl}; else 10 s. */
  public LockClientBuilder ttl(Duration value) {
    ttl = Objects.requireNonNull(value);
    return this;
  }

  /** Sets the default for {@link LockRequest#owner}; else host/program/pid/thread. */
  public LockClientBuilder owner(String value) {
    owner = Objects.requireNonNull(value);
    return this;
  }

  /** Sets the default for {@link LockRequest#failOnDeadlock}; else false. */
  public LockClientBuilder failOnDeadlock(boolean on) {
    failOnDeadlock = on;
    return this;
  }

  /** Turns TLS on, as does a CA, certificate or key file. LOCKBROKER_TLS. */
  public LockClientBuilder tls(boolean on) {
    tls = on;
    return this;
  }

  /** Sets the PEM authorities to trust in place of the JVM's. LOCKBROKER_CA_FILE. */
  public LockClientBuilder caFile(Path file) {
    caFile = Objects.requireNonNull(file);
    return this;
  }

  /** Sets the PEM certificate that identifies this client. LOCKBROKER_CERT_FILE. */
  public LockClientBuilder certFile(Path file) {
    certFile = Objects.requireNonNull(file);
    return this;
  }

  /** Sets that certificate's PEM key, which must not be encrypted. LOCKBROKER_KEY_FILE. */
  public LockClientBuilder keyFile(Path file) {
    keyFile = Objects.requireNonNull(file);
    return this;
  }

  /** Sets the file of a bearer token, which needs TLS, loopback or a Unix socket. LOCKBROKER_TOKEN_FILE. */
  public LockClientBuilder tokenFile(Path file) {
    tokenFile = Objects.requireNonNull(file);
    return this;
  }

  /** Replaces the environment variables. An empty map leaves them unread. */
  public LockClientBuilder environment(Map<String, String> variables) {
    environment = Map.copyOf(variables);
    return this;
  }

  LockClientBuilder resolver(Brokers.Resolver value) {
    resolver = value;
    return this;
  }

  LockClientBuilder clock(Clock value) {
    clock = value;
    return this;
  }

  LockClientBuilder idleSeconds(int value) {
    idleSeconds = value;
    return this;
  }

  /**
   * Returns a client, which connects on first use.
   *
   * @throws InvalidRequestException if a setting is wrong or a file cannot be used
   */
  public LockClient build() {
    Defaults defaults =
        new Defaults(LockRequest.checkTtl(ttl), owner == null ? Defaults.threadOwner() : fixed(owner), failOnDeadlock);
    Libraries.setUp();
    Workers workers = new Workers();
    try {
      // Netty leaves thread-locals behind, which on the caller's thread would keep this class loader alive.
      return new LockClient(CompletableFuture.supplyAsync(() -> newSession(workers), workers).join(), defaults);
    } catch (CompletionException e) {
      if (e.getCause() instanceof IllegalArgumentException bad) {
        throw new Failure(ErrorKind.INVALID, Reason.REASON_UNSPECIFIED, bad.getMessage(), bad.getCause()).toException();
      }
      throw e;
    }
  }

  private static Supplier<String> fixed(String owner) {
    Text.owner(owner);
    return () -> owner;
  }

  private Session newSession(Workers workers) {
    List<Address> addresses = Address.parseList(address == null ? variable("ADDR", DEFAULT_ADDRESS) : address);
    Credentials credentials = new Credentials(tls == null ? tlsVariable() : tls, file(caFile, "CA_FILE"),
        file(certFile, "CERT_FILE"), file(keyFile, "KEY_FILE"), file(tokenFile, "TOKEN_FILE"), addresses);
    return new Session(new Loop(clock, workers), addresses, credentials, resolver, idleSeconds);
  }

  private String variable(String name, String otherwise) {
    String value = environment.getOrDefault("LOCKBROKER_" + name, "").strip();
    return value.isEmpty() ? otherwise : value;
  }

  private Path file(Path given, String name) {
    String path = variable(name, null);
    return given != null || path == null ? given : Path.of(path);
  }

  private boolean tlsVariable() {
    String value = variable("TLS", "false");
    return switch (value.toLowerCase(Locale.ROOT)) {
      case "true", "t", "1" -> true;
      case "false", "f", "0" -> false;
      default -> throw new IllegalArgumentException("LOCKBROKER_TLS must be true or false, not \"" + value + "\"");
    };
  }
}
