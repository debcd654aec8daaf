package com.github.lockbroker.transport;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** The endpoints that the configured addresses stand for, and which of them to try. It lives on the loop. */
public final class Brokers {
  private static final long START_TIMEOUT = TimeUnit.SECONDS.toNanos(3);
  private static final long LOOKUP_INTERVAL = TimeUnit.SECONDS.toNanos(10);
  private static final long LOOKUP_INTERVAL_AFTER_FAILURE = TimeUnit.SECONDS.toNanos(1);

  /** Looks a host name up. It may block. */
  public interface Resolver {
    /** Returns all of a host's addresses. */
    InetAddress[] resolve(String host) throws UnknownHostException;
  }

  private final Loop loop;
  private final Dialer dialer;
  private final Resolver resolver;
  private final Map<Address, List<Endpoint>> known = new HashMap<>();
  private final List<Chore> lookups = new ArrayList<>();
  private final Chore reload;
  private List<Endpoint> endpoints;
  /** What waits for the look-ups and files at a start, and null once that is over. */
  private List<Runnable> waiting;
  private boolean reached;

  /** Connects on first use. A Unix socket stays open until the future that {@code leasesDone} then gives. */
  public Brokers(Loop loop, List<Address> addresses, Credentials credentials, Resolver resolver,
      Supplier<CompletableFuture<?>> leasesDone) {
    this.loop = loop;
    this.resolver = resolver;
    dialer = new Dialer(loop, credentials, leasesDone);
    reload = new Chore(loop, () -> {
      credentials.reload();
      return this::proceedIfFresh;
    });
    addresses.forEach(this::add);
    gather();
  }

  /** Reads the names and files anew, as the loop may have been stopped for long. */
  public void start() {
    waiting = new ArrayList<>();
    loop.after(START_TIMEOUT, this::proceed);
    refresh(0);
    proceedIfFresh();
  }

  /** Runs a task once the start is over. */
  public void whenStarted(Runnable task) {
    if (waiting == null) {
      task.run();
    } else {
      waiting.add(task);
    }
  }

  /** Keeps the names, the files and the brokers' health up to date. Call it each second. */
  public void tick() {
    boolean anyFailed = endpoints.stream().anyMatch(endpoint -> endpoint.health.hasFailed());
    refresh(anyFailed ? LOOKUP_INTERVAL_AFTER_FAILURE : LOOKUP_INTERVAL);
    if (endpoints.size() > 1) {
      endpoints.forEach(endpoint -> endpoint.health.probeIfFailed());
    }
  }

  /** Disconnects as the last calls end. */
  public void stop() {
    endpoints.forEach(Endpoint::disconnect);
  }

  /** Returns how many endpoints there are, which is at least one. */
  public int count() {
    return endpoints.size();
  }

  /** Returns the best-ranked endpoint. Those that have failed come later, and those that were tried last. */
  public Endpoint choose(Ranking ranking, List<Endpoint> tried) {
    return Collections.min(endpoints, Comparator.<Endpoint, Boolean>comparing(tried::contains)
        .thenComparing(endpoint -> endpoint.target == null || endpoint.health.hasFailed())
        .thenComparing(endpoint -> endpoint.ranked, ranking));
  }

  /** Says whether any broker has ever taken up a call. */
  public boolean hasReached() {
    return reached;
  }

  /** Notes that a broker has taken up a call. */
  public void worked(Endpoint endpoint) {
    reached = true;
    endpoint.health.become(Health.State.WORKING);
  }

  /** Puts a broker last until it is seen to work again, and says whether that is news. */
  public boolean failed(Endpoint endpoint) {
    Health.State before = endpoint.health.become(Health.State.FAILED);
    lookups.forEach(lookup -> lookup.runIfOlderThan(LOOKUP_INTERVAL_AFTER_FAILURE));
    // A name like localhost may have addresses on which nothing ever listens.
    return before == Health.State.WORKING || before == Health.State.UNTRIED && known.get(endpoint.address).size() == 1;
  }

  private void add(Address address) {
    SocketAddress target = null;
    if (address.isUnix()) {
      target = UnixDomainSocketAddress.of(address.path());
    } else if (address.ip() != null) {
      target = new InetSocketAddress(address.ip(), address.port());
    } else {
      lookups.add(new Chore(loop, () -> {
        Set<SocketAddress> targets = resolve(address);
        return () -> update(address, targets);
      }));
    }
    known.put(address, List.of(new Endpoint(address, target, dialer)));
  }

  private void refresh(long lookupAge) {
    lookups.forEach(lookup -> lookup.runIfOlderThan(lookupAge));
    if (dialer.credentials().hasFiles()) {
      reload.runIfOlderThan(0);
    }
  }

  private Set<SocketAddress> resolve(Address address) {
    Set<SocketAddress> targets = new HashSet<>();
    try {
      for (InetAddress ip : resolver.resolve(address.host())) {
        targets.add(new InetSocketAddress(ip, address.port()));
      }
    } catch (UnknownHostException ignored) {
      // The last answer stands.
    }
    return targets;
  }

  private void update(Address address, Set<SocketAddress> targets) {
    if (!targets.isEmpty()) {
      List<Endpoint> next = new ArrayList<>();
      for (Endpoint endpoint : known.get(address)) {
        if (targets.remove(endpoint.target)) {
          next.add(endpoint);
        } else {
          endpoint.remove();
        }
      }
      targets.forEach(target -> next.add(new Endpoint(address, target, dialer)));
      known.put(address, next);
      gather();
    }
    proceedIfFresh();
  }

  private void gather() {
    endpoints = known.values().stream().flatMap(List::stream).toList();
  }

  private void proceedIfFresh() {
    if (!reload.isRunning() && lookups.stream().noneMatch(Chore::isRunning)) {
      proceed();
    }
  }

  private void proceed() {
    List<Runnable> tasks = waiting;
    waiting = null;
    if (tasks != null) {
      tasks.forEach(Runnable::run);
    }
  }
}
