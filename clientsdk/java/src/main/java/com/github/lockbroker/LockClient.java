package com.github.lockbroker;

import com.github.lockbroker.v1.CheckRequest;
import com.github.lockbroker.v1.CheckResponse;
import com.github.lockbroker.v1.Contender;
import com.github.lockbroker.v1.FollowLeaderRequest;
import com.github.lockbroker.v1.InspectRequest;
import com.github.lockbroker.v1.InspectResponse;
import com.github.lockbroker.v1.ListRequest;
import com.github.lockbroker.v1.ListResponse;
import com.github.lockbroker.v1.LockServiceGrpc;
import com.github.lockbroker.v1.LockState;
import com.github.lockbroker.v1.RevokeRequest;
import com.github.lockbroker.v1.RevokeResponse;
import com.github.lockbroker.v1.WatchRequest;
import com.github.lockbroker.v1.WatchResponse;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Takes locks and asks about them. It is thread-safe, and a process needs only one.
 *
 * <pre>{@code
 * try (LockClient client = LockClient.create()) {
 *   client.run("jobs/nightly", lease -> runJob(lease.token()));
 * }
 * }</pre>
 *
 * <p>Failures are {@link LockbrokerException}s. Futures complete on worker threads, where a callback
 * may block without delaying heartbeats or other callbacks. All of the client's threads are daemons.
 */
public final class LockClient implements AutoCloseable {
  private final Session session;
  private final Defaults defaults;
  private final Map<Map.Entry<Thread, String>, DistributedReadWriteLock.Hold> holds = new ConcurrentHashMap<>();

  LockClient(Session session, Defaults defaults) {
    this.session = session;
    this.defaults = defaults;
  }

  /** Returns a client whose settings all come from the environment. */
  public static LockClient create() {
    return builder().build();
  }

  /** Starts a client's settings. */
  public static LockClientBuilder builder() {
    return new LockClientBuilder();
  }

  /** Does work under a fair, exclusive lock. See {@link #call(LockRequest, LockedCall)}. */
  public <E extends Exception> void run(String name, LockedTask<E> work) throws E, InterruptedException {
    run(LockRequest.of(name), work);
  }

  /** Does work under a lock. See {@link #call(LockRequest, LockedCall)}. */
  public <E extends Exception> void run(LockRequest request, LockedTask<E> work) throws E, InterruptedException {
    try (Lease lease = acquire(request, true)) {
      Guard.run(lease, work);
    }
  }

  /** Does work under a fair, exclusive lock. See {@link #call(LockRequest, LockedCall)}. */
  public <T, E extends Exception> T call(String name, LockedCall<T, E> work) throws E, InterruptedException {
    return call(LockRequest.of(name), work);
  }

  /**
   * Waits for a lock, does work on this thread, and releases the lock. A loss interrupts the work, and that
   * interrupt is cleared when the work ends. One from elsewhere stays, if it was pending at the loss.
   *
   * @throws LockLostException if the lock did not last, whatever the work returned or threw
   */
  public <T, E extends Exception> T call(LockRequest request, LockedCall<T, E> work) throws E, InterruptedException {
    try (Lease lease = acquire(request, true)) {
      return Guard.call(lease, work);
    }
  }

  /**
   * Campaigns in the background until the runner is closed, and again after each loss or outage. Each time that it
   * wins it calls {@code started}, which may return at once or work until it is interrupted. When the lead is lost
   * or the runner is closed, the lease signals a loss. Once {@code started} has returned, {@code stopped} is called,
   * and only then is the lead given up. If {@code started} throws, the leader steps down and campaigns again.
   *
   * @param request the election, whose value is empty unless it has a {@link LockRequest#campaign}
   * @param stopped gets a LockLostException, a CancellationException after a close, or what {@code started} threw
   */
  public LeaderRunner lead(LockRequest request, LockedTask<?> started, Consumer<Throwable> stopped) {
    LockRequest campaign = (request.message().hasCampaign() ? request : request.campaign("")).complete(defaults);
    return new LeaderRunner(() -> start(campaign, Scopes.Held.NOTHING), request.name(), started, stopped, session);
  }

  /** Waits for a fair, exclusive lock. See {@link #acquire(LockRequest)}. */
  public Lease acquire(String name) throws InterruptedException {
    return acquire(LockRequest.of(name));
  }

  /**
   * Waits for a lock, which is not re-entrant. If interrupted, it leaves the queue before it throws,
   * allowing a second for the broker to confirm that.
   *
   * @throws LockBusyException if the request's wait runs out, or is part of a deadlock
   */
  public Lease acquire(LockRequest request) throws InterruptedException {
    return acquire(request, false);
  }

  /** The lease is tied if only this thread will release it. */
  Lease acquire(LockRequest request, boolean tied) throws InterruptedException {
    checkInterrupt();
    LeaseDriver driver = start(request, true);
    try {
      return session.scopes.add(driver.acquired.await(), tied);
    } catch (InterruptedException e) {
      driver.release();
      driver.released.awaitFailure();
      throw e;
    }
  }

  /** Takes a fair, exclusive lock if that needs no wait, or throws {@link LockBusyException}. */
  public Lease tryAcquire(String name) throws InterruptedException {
    return acquire(LockRequest.of(name).waitAtMost(Duration.ZERO));
  }

  /** Asks for a fair, exclusive lock. See {@link #acquireAsync(LockRequest)}. */
  public CompletableFuture<Lease> acquireAsync(String name) {
    return acquireAsync(LockRequest.of(name));
  }

  /**
   * Asks for a lock without blocking. To leave the queue, cancel this very future or time it out with
   * {@code orTimeout}: a grant that crosses that is released.
   */
  public CompletableFuture<Lease> acquireAsync(LockRequest request) {
    LeaseDriver driver = start(request, false);
    return driver.acquired.toFuture(driver::release);
  }

  /**
   * Waits for a lock that outlives this process: it lasts for the request's ttl, which is required, and nothing renews
   * or releases it but calls on the handle. If interrupted, it leaves the queue as {@link #acquire} does.
   *
   * @throws LockBusyException if the request's wait runs out, or is part of a deadlock
   */
  public LeaseHandle acquireLease(LockRequest request) throws InterruptedException {
    checkInterrupt();
    return handleRequest(request, true).await();
  }

  /** Does what {@link #acquireLease} does if that needs no wait, or throws {@link LockBusyException}. */
  public LeaseHandle tryAcquireLease(LockRequest request) throws InterruptedException {
    return acquireLease(request.waitAtMost(Duration.ZERO));
  }

  /** Does what {@link #acquireLease} does, without blocking. The future is as that of {@link #acquireAsync}. */
  public CompletableFuture<LeaseHandle> acquireLeaseAsync(LockRequest request) {
    return handleRequest(request, false).toFuture();
  }

  /** Restores a handle from its {@link LeaseHandle#text}. It knows no token or deadline until it is renewed. */
  public LeaseHandle handle(String text) {
    return new LeaseHandle(session, text.strip());
  }

  /** Returns a re-entrant, exclusive lock, which is also the name's write lock. */
  public DistributedLock lock(String name) {
    return lock(LockRequest.of(name));
  }

  /** Returns a re-entrant, exclusive lock with a request's name, policy, ttl and owner. */
  public DistributedLock lock(LockRequest request) {
    return readWriteLock(request).writeLock();
  }

  /** Returns a name's re-entrant read and write locks. */
  public DistributedReadWriteLock readWriteLock(String name) {
    return readWriteLock(LockRequest.of(name));
  }

  /** Returns re-entrant read and write locks with a request's name, ttl and owner. */
  public DistributedReadWriteLock readWriteLock(LockRequest request) {
    return new DistributedReadWriteLock(this, holds, request);
  }

  /** Shows who holds and who awaits a name. It may lag by a moment: decide nothing by it. */
  public LockState inspect(String name) throws InterruptedException {
    return inspectQuery(name).await();
  }

  /** Does what {@link #inspect} does, without blocking. */
  public CompletableFuture<LockState> inspectAsync(String name) {
    return inspectQuery(name).toFuture();
  }

  /**
   * Lists the held or awaited names that start with a prefix, fetching pages as the stream is read. A
   * stream cannot throw InterruptedException, so those fetches ignore interrupts.
   */
  public Stream<LockState> list(String prefix) {
    Function<String, ListResponse> fetch = token -> listQuery(prefix, token).awaitUninterruptibly();
    UnaryOperator<ListResponse> next =
        page -> page.getNextPageToken().isEmpty() ? null : fetch.apply(page.getNextPageToken());
    return Stream.iterate(fetch.apply(""), Objects::nonNull, next).flatMap(page -> page.getLocksList().stream());
  }

  /** Fetches one page of {@link #list}. The token is empty for the first, and else the last page's. */
  public CompletableFuture<ListResponse> listPageAsync(String prefix, String pageToken) {
    return listQuery(prefix, pageToken).toFuture();
  }

  /** Says whether a token belonged to a holder of the name at some moment during the call. */
  public boolean check(String name, long token) throws InterruptedException {
    return checkQuery(name, token).await();
  }

  /** Does what {@link #check} does, without blocking. */
  public CompletableFuture<Boolean> checkAsync(String name, long token) {
    return checkQuery(name, token).toFuture();
  }

  /**
   * Takes a lock from the holder with this token, or from every holder if it is 0, and returns their
   * tokens. The lock moves on when they acknowledge or their leases run out. With 0, a request that
   * may have arrived is not repeated, as that could hit the next holder.
   */
  public List<Long> revoke(String name, long token) throws InterruptedException {
    return revokeQuery(name, token).await();
  }

  /** Does what {@link #revoke} does, without blocking. */
  public CompletableFuture<List<Long>> revokeAsync(String name, long token) {
    return revokeQuery(name, token).toFuture();
  }

  /** Follows who holds and who awaits a name. */
  public Watch<LockState> watch(String name) {
    WatchRequest request = WatchRequest.newBuilder().setName(Text.name(name)).build();
    return new Watch<>(session, name, LockServiceGrpc.getWatchMethod(), request, WatchResponse::getLock);
  }

  /** Follows an election's leader, which is empty while there is none. */
  public Watch<Optional<Contender>> followLeader(String name) {
    FollowLeaderRequest request = FollowLeaderRequest.newBuilder().setName(Text.name(name)).build();
    return new Watch<>(session, name, LockServiceGrpc.getFollowLeaderMethod(), request,
        response -> response.hasLeader() ? Optional.of(response.getLeader()) : Optional.empty());
  }

  /** Throws {@link BrokerUnavailableException} unless one of the client's brokers can grant locks. */
  public void ensureHealthy() throws InterruptedException {
    new HealthQuery(session).await();
  }

  /**
   * Ends every call, and disconnects. A lease that is still held is lost. As work may still run under it, its lock
   * passes on only when it is released, or when its present promise ends. This call takes at most a second.
   */
  @Override
  public void close() {
    session.close();
  }

  Lease acquireUninterruptibly(LockRequest request) {
    return session.scopes.add(start(request, true).acquired.awaitUninterruptibly(), true);
  }

  Log log() {
    return session.log;
  }

  static void checkInterrupt() throws InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
  }

  private HandleRequest handleRequest(LockRequest request, boolean blocking) {
    if (!request.message().hasTtl()) {
      throw Failure.invalid("a handle needs a ttl, which is how long it lasts without a renewal").toException();
    }
    LockRequest complete = request.complete(defaults);
    return new HandleRequest(session, complete, session.scopes.of(complete, blocking));
  }

  private LeaseDriver start(LockRequest request, boolean blocking) {
    LockRequest complete = request.complete(defaults);
    return start(complete, session.scopes.of(complete, blocking));
  }

  private LeaseDriver start(LockRequest complete, Scopes.Held scope) {
    LeaseDriver driver = new LeaseDriver(session, complete, scope);
    if (!session.submit(driver)) {
      driver.acquired.fail(Failure.CLOSED);
      driver.released.fail(Failure.CLOSED);
    }
    return driver;
  }

  private Query<?, ?, LockState> inspectQuery(String name) {
    InspectRequest request = InspectRequest.newBuilder().setName(Text.name(name)).build();
    return new Query<>(
        session, List.of(name), LockServiceGrpc.getInspectMethod(), request, true, InspectResponse::getLock);
  }

  private Query<?, ?, ListResponse> listQuery(String prefix, String pageToken) {
    ListRequest request = ListRequest.newBuilder().setPrefix(Text.prefix(prefix)).setPageToken(pageToken).build();
    return new Query<>(session, List.of(), LockServiceGrpc.getListMethod(), request, true, page -> page);
  }

  private Query<?, ?, Boolean> checkQuery(String name, long token) {
    CheckRequest request = CheckRequest.newBuilder().setName(Text.name(name)).setFencingToken(token).build();
    return new Query<>(
        session, List.of(name), LockServiceGrpc.getCheckMethod(), request, true, CheckResponse::getCurrent);
  }

  private Query<?, ?, List<Long>> revokeQuery(String name, long token) {
    RevokeRequest request = RevokeRequest.newBuilder().setName(Text.name(name)).setFencingToken(token).build();
    return new Query<>(session, List.of(name), LockServiceGrpc.getRevokeMethod(), request, token != 0,
        RevokeResponse::getFencingTokensList);
  }
}
