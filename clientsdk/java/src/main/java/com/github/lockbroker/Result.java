package com.github.lockbroker;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/**
 * A value or a failure that the loop will supply. A blocked caller is woken directly. A future is
 * completed on a worker, because completing it runs users' code.
 */
final class Result<T> {
  private record Settled<T>(T value, Failure failure) {
    T get() {
      if (failure != null) {
        throw failure.toException();
      }
      return value;
    }
  }

  private final CompletableFuture<Settled<T>> settled = new CompletableFuture<>();
  private final Executor workers;

  Result(Executor workers) {
    this.workers = workers;
  }

  void succeed(T value) {
    settled.complete(new Settled<>(value, null));
  }

  /** Says whether that is the outcome, as the first one stands. */
  boolean fail(Failure failure) {
    return settled.complete(new Settled<>(null, failure));
  }

  T await() throws InterruptedException {
    try {
      return settled.get().get();
    } catch (ExecutionException impossible) {
      throw new AssertionError(impossible);
    }
  }

  T awaitUninterruptibly() {
    return settled.join().get();
  }

  /** Waits, uninterruptibly, and returns null for a success. */
  Failure awaitFailure() {
    return settled.join().failure();
  }

  CompletableFuture<T> toFuture() {
    return toFuture(() -> { });
  }

  /** Hears the outcome on the thread that supplies it, which is usually the loop. */
  void then(Consumer<T> onValue, Consumer<Failure> onFailure) {
    settled.thenAccept(result -> {
      if (result.failure() == null) {
        onValue.accept(result.value());
      } else {
        onFailure.accept(result.failure());
      }
    });
  }

  /** Runs {@code unwanted}, perhaps twice, if the future fails, is cancelled or is completed by someone else. */
  CompletableFuture<T> toFuture(Runnable unwanted) {
    CompletableFuture<T> future = new CompletableFuture<>();
    future.whenComplete((value, error) -> {
      if (value == null) {
        unwanted.run();
      }
    });
    // A user's callback may run before the one above, and block. A late value must not wait for that.
    settled.thenAcceptAsync(result -> {
      if (result.failure() != null) {
        future.completeExceptionally(result.failure().toException());
      } else if (!future.complete(result.value())) {
        unwanted.run();
      }
    }, workers);
    return future;
  }
}
