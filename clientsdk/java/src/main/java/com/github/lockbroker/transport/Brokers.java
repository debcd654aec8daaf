package com.github.lockbroker.transport;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** The endpoints that the configured addresses stand for. */
public final class Brokers {
  private static final long LOOKUP_TIMEOUT = TimeUnit.SECONDS.toNanos(3);
  private static final long LOOKUP_INTERVAL = TimeUnit.SECONDS.toNanos(1);

  /** Looks a host name up. It may block. */
  public interface Resolver {
    /** Returns all of a host's addresses. */
    InetAddress[] resolve(String host) throws UnknownHostException;
  }

  private final Loop loop;
  private final Dialer dialer;
  private final Resolver resolver;
  private final List<Entry> entries;
  /** What waits for the first look-up, and null once that is over. */
  private List<Runnable> awaitingLookup = new ArrayList<>();
  private List<Endpoint> endpoints;
  /** Where new calls start: the last one that worked. */
  private Endpoint preferred;
  private boolean closed;

  /** Connects on first use. A Unix socket stays open until the future that {@code leasesDone} then gives. */
  public Brokers(Loop loop, List<Address> addresses, Credentials credentials, Resolver resolver,
      Supplier<CompletableFuture<?>> leasesDone) {
    this.loop = loop;
    this.resolver = resolver;
    dialer = new Dialer(loop, credentials, leasesDone);
    entries = addresses.stream().map(Entry::new).toList();
    gather();
    credentials.keepFresh(loop);
  }

  /** Runs a task once every name has been looked up, or that has taken too long. */
  public void whenResolved(Runnable task) {
    if (awaitingLookup == null) {
      task.run();
      return;
    }
    awaitingLookup.add(task);
    if (awaitingLookup.size() == 1) {
      loop.after(LOOKUP_TIMEOUT, this::endFirstLookup);
      refresh();
      endFirstLookupIfComplete();
    }
  }

  /** Returns at least one endpoint, in a list that never changes. */
  public List<Endpoint> endpoints() {
    return endpoints;
  }

  /** Returns the index of the endpoint to try first. */
  public int first() {
    return preferred == null ? 0 : Math.max(endpoints.indexOf(preferred), 0);
  }

  /** Has new calls start at an endpoint that has just worked. */
  public void prefer(Endpoint endpoint) {
    preferred = endpoint;
  }

  /** Looks the names up again in the background, unless that was done just now. */
  public void refresh() {
    entries.forEach(Entry::lookUp);
  }

  /** Disconnects as the last calls end. */
  public void close() {
    closed = true;
    endpoints.forEach(Endpoint::remove);
  }

  private void gather() {
    endpoints = entries.stream().flatMap(entry -> entry.known.stream()).toList();
  }

  private void endFirstLookupIfComplete() {
    if (entries.stream().noneMatch(entry -> entry.lookingUp)) {
      endFirstLookup();
    }
  }

  private void endFirstLookup() {
    List<Runnable> tasks = awaitingLookup;
    awaitingLookup = null;
    if (tasks != null) {
      tasks.forEach(Runnable::run);
    }
  }

  /** One configured address. */
  private final class Entry {
    private final Address address;
    private final boolean isName;
    private List<Endpoint> known;
    private boolean lookingUp;
    private long nextLookup;

    Entry(Address address) {
      this.address = address;
      isName = !address.isUnix() && address.ip() == null;
      SocketAddress target = null;
      if (address.isUnix()) {
        target = UnixDomainSocketAddress.of(address.path());
      } else if (!isName) {
        target = new InetSocketAddress(address.ip(), address.port());
      }
      known = List.of(new Endpoint(address, target, dialer));
    }

    void lookUp() {
      if (isName && !lookingUp && Loop.now() >= nextLookup) {
        lookingUp = true;
        Workers.SHARED.execute(() -> {
          List<SocketAddress> targets = resolve();
          loop.post(() -> update(targets));
        });
      }
    }

    private List<SocketAddress> resolve() {
      List<SocketAddress> targets = new ArrayList<>();
      try {
        for (InetAddress ip : resolver.resolve(address.host())) {
          targets.add(new InetSocketAddress(ip, address.port()));
        }
      } catch (UnknownHostException ignored) {
        // The last answer stands.
      }
      Collections.shuffle(targets); // This spreads clients over the brokers behind one name.
      return targets;
    }

    /** Keeps known endpoints in their order, so that a round under way goes on. */
    private void update(List<SocketAddress> targets) {
      lookingUp = false;
      nextLookup = Loop.now() + LOOKUP_INTERVAL;
      if (!targets.isEmpty() && !closed) {
        List<Endpoint> next = new ArrayList<>();
        for (Endpoint endpoint : known) {
          if (targets.remove(endpoint.target)) {
            next.add(endpoint);
          } else {
            endpoint.remove();
          }
        }
        targets.forEach(target -> next.add(new Endpoint(address, target, dialer)));
        known = next;
        gather();
      }
      endFirstLookupIfComplete();
    }
  }
}
