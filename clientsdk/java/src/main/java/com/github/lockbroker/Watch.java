package com.github.lockbroker;

import com.github.lockbroker.protocol.Time;
import io.grpc.MethodDescriptor;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * The state of a name, first as it is and then as it changes. A slow reader gets only the latest.
 * It is unavailable if no broker answers at first. After that it reconnects until it is closed, and
 * then gives the state again. It is meant for one reader, and must be closed.
 *
 * @param <T> the state
 */
public final class Watch<T> implements AutoCloseable {
  private final Round<?, ?> round;
  private T unread;
  private Failure failure;
  private boolean closed;
  private CompletableFuture<Void> changed = new CompletableFuture<>();

  <Q, R> Watch(Session session, String name, MethodDescriptor<Q, R> method, Q request, Function<R, T> read) {
    round = new Round<>(session, List.of(name), method, request, true) {
      private boolean reached;

      @Override
      void onAnswer(R response) {
        reached = true;
        worked();
        change(() -> unread = read.apply(response));
      }

      @Override
      long giveUpAt(boolean overloaded) {
        return reached ? Time.NEVER : super.giveUpAt(overloaded);
      }

      @Override
      void onFailure(Failure cause) {
        change(() -> failure = cause);
      }
    };
    round.submit();
  }

  /**
   * Waits for a state that has not been returned yet.
   *
   * @throws CancellationException if the watch is closed
   */
  public synchronized T next() throws InterruptedException {
    while (!isReady()) {
      wait();
    }
    return take();
  }

  /** Does what {@link #next} does, without blocking. Cancelling the future loses no state. */
  public CompletableFuture<T> nextAsync() {
    CompletableFuture<T> future = new CompletableFuture<>();
    deliver(future);
    return future;
  }

  /** Stops watching, and cancels a wait for the next state. */
  @Override
  public void close() {
    change(() -> closed = true);
    round.cancel();
  }

  private void deliver(CompletableFuture<T> future) {
    T state;
    try {
      synchronized (this) {
        if (future.isDone()) {
          return;
        }
        if (!isReady()) {
          changed.thenRunAsync(() -> deliver(future), round.session.loop.workers());
          return;
        }
        state = take();
      }
    } catch (LockbrokerException | CancellationException e) {
      future.completeExceptionally(e);
      return;
    }
    if (!future.complete(state)) {
      change(() -> unread = unread == null ? state : unread);
    }
  }

  private boolean isReady() {
    return closed || unread != null || failure != null;
  }

  private T take() {
    if (closed) {
      throw new CancellationException("the watch is closed");
    }
    if (unread == null) {
      throw failure.toException();
    }
    T state = unread;
    unread = null;
    return state;
  }

  private synchronized void change(Runnable change) {
    change.run();
    notifyAll();
    changed.complete(null);
    changed = new CompletableFuture<>();
  }
}
