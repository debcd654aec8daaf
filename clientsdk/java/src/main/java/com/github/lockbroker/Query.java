package com.github.lockbroker;

import io.grpc.MethodDescriptor;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** A unary call, whose result is read from the first broker's answer. */
class Query<Q, R, T> extends Round<Q, R> {
  final Result<T> result;
  private final Function<R, T> read;

  Query(Session session, List<String> names, MethodDescriptor<Q, R> method, Q request, boolean repeatable,
      Function<R, T> read) {
    super(session, names, method, request, repeatable);
    result = new Result<>(session.loop.workers());
    this.read = read;
  }

  final T await() throws InterruptedException {
    LockClient.checkInterrupt();
    submit();
    try {
      return result.await();
    } catch (InterruptedException e) {
      cancel();
      throw e;
    }
  }

  final T awaitUninterruptibly() {
    submit();
    return result.awaitUninterruptibly();
  }

  final CompletableFuture<T> toFuture() {
    submit();
    CompletableFuture<T> future = result.toFuture();
    future.whenComplete((value, error) -> cancel());
    return future;
  }

  @Override
  void onAnswer(R response) {
    worked();
    result.succeed(read.apply(response));
    finish();
  }

  @Override
  void onFailure(Failure failure) {
    result.fail(failure);
  }
}
