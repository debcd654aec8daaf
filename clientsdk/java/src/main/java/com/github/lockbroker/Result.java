package com.github.lockbroker;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;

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

  void fail(Failure failure) {
    settled.complete(new Settled<>(null, failure));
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

  /** Runs {@code unwanted} if the value comes after the future was cancelled or otherwise completed. */
  CompletableFuture<T> toFuture(Runnable unwanted) {
    CompletableFuture<T> future = new CompletableFuture<>();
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
