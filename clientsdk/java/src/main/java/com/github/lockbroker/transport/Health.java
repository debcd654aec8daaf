package com.github.lockbroker.transport;

import com.google.protobuf.Empty;
import com.google.protobuf.Int32Value;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.protobuf.ProtoUtils;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** Whether a broker is thought to work. One that has failed is asked, in the background, until it does. */
public final class Health implements Call.Listener<Int32Value> {
  /** gRPC's health check. Its messages are these two on the wire, which saves depending on grpc-services. */
  public static final MethodDescriptor<Empty, Int32Value> CHECK = MethodDescriptor
      .newBuilder(
          ProtoUtils.marshaller(Empty.getDefaultInstance()), ProtoUtils.marshaller(Int32Value.getDefaultInstance()))
      .setType(MethodDescriptor.MethodType.UNARY)
      .setFullMethodName("grpc.health.v1.Health/Check")
      .build();
  /** The answer of a broker that can grant. */
  public static final int SERVING = 1;

  private static final long PROBE_TIMEOUT = TimeUnit.SECONDS.toNanos(3);
  private static final long PROBE_INTERVAL = TimeUnit.SECONDS.toNanos(1);

  enum State { UNTRIED, WORKING, FAILED }

  private final Endpoint endpoint;
  private State state = State.UNTRIED;
  private Call<Empty, Int32Value> probe;
  private Future<?> timeout;
  private long probedAt = Long.MIN_VALUE;
  /** When the last probe that got no answer was sent. */
  private long silentFrom = Long.MIN_VALUE;

  Health(Endpoint endpoint) {
    this.endpoint = endpoint;
  }

  boolean hasFailed() {
    return state == State.FAILED;
  }

  /** Returns the state before. */
  State become(State next) {
    State before = state;
    state = next;
    return before;
  }

  void probeIfFailed() {
    if (hasFailed()) {
      probe();
    }
  }

  /** Says whether a probe that was sent since then has gone unanswered, and keeps probes going. */
  boolean wasSilentSince(long time) {
    if (probedAt <= endpoint.dialer.loop().now() - PROBE_INTERVAL) {
      probe();
    }
    return silentFrom >= time;
  }

  private void probe() {
    if (probe == null) {
      probedAt = endpoint.dialer.loop().now();
      probe = new Call<>(endpoint, CHECK, false, Trace.NONE, this);
      probe.send(Empty.getDefaultInstance(), true);
      timeout = endpoint.dialer.loop().after(PROBE_TIMEOUT, () -> {
        silentFrom = probedAt;
        endProbe(true);
      });
    }
  }

  void endProbe(boolean silent) {
    if (probe != null) {
      timeout.cancel(false);
      probe.close(silent);
      probe = null;
    }
  }

  @Override
  public void onMessage(Int32Value status) {
    if (status.getValue() == SERVING) {
      state = State.WORKING;
    }
  }

  @Override
  public void onEnd(Status status, Metadata trailers) {
    if (status.getCode() == Status.Code.UNIMPLEMENTED) { // A proxy may pass only the lock service.
      state = State.WORKING;
    }
    endProbe(false);
  }
}
