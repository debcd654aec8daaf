package com.github.lockbroker.transport;

import io.grpc.Attributes;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ClientStreamTracer;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;

/**
 * One gRPC call to one broker. Its listener runs on the loop, never inside a method of this class,
 * and not after {@link #close}. Every call must be closed.
 *
 * @param <Q> the request type
 * @param <R> the response type
 */
public final class Call<Q, R> {
  /** Hears a call's answers. */
  public interface Listener<R> {
    /** Is told that a streaming call has a connection, perhaps more than once. */
    default void onReady() {}

    /** Takes a response. */
    void onMessage(R message);

    /** Takes the final status. */
    void onEnd(Status status, Metadata trailers);
  }

  private final Loop loop;
  private final Listener<R> listener;
  private Endpoint.Connection connection;
  private ClientCall<Q, R> call;
  private boolean closed;
  private boolean expectEnd;
  private volatile boolean mayHaveArrived;

  /** Starts a call. A retry may share the failure of a dial that was made just now. */
  public Call(Endpoint endpoint, MethodDescriptor<Q, R> method, boolean retry, Trace trace, Listener<R> listener) {
    this.loop = endpoint.dialer.loop();
    this.listener = listener;
    Relay relay = new Relay();
    if (endpoint.target == null) {
      relay.onClose(Status.UNAVAILABLE.withDescription("the name does not resolve"), new Metadata());
      return;
    }
    connection = endpoint.use(retry);
    CallOptions options = CallOptions.DEFAULT;
    if (method.getType() == MethodDescriptor.MethodType.UNARY) {
      options = options.withStreamTracerFactory(new ArrivalTracer());
    }
    call = connection.channel().newCall(method, options);
    call.start(relay, trace.addTo(endpoint.dialer.credentials().headers()));
    call.request(Integer.MAX_VALUE);
  }

  /** Sends without blocking. A failure shows as the call's end. */
  public void send(Q message, boolean last) {
    if (call != null) {
      call.sendMessage(message);
      if (last) {
        call.halfClose();
      }
    }
  }

  /** Says whether a unary call got as far as a connection. */
  public boolean mayHaveArrived() {
    return mayHaveArrived;
  }

  /** Notes that the broker is ending the call, so that closing it need not reset the stream. */
  public void expectEnd() {
    expectEnd = true;
  }

  /** Abandons the call. If it was silent, its connection may be dead and is not used again. */
  public void close(boolean silent) {
    closed = true;
    if (silent) {
      distrustConnection();
    }
    if (call != null) {
      if (!expectEnd) {
        call.cancel("abandoned", null);
      }
      connection.done();
    }
  }

  /** Has later calls use a new connection. */
  void distrustConnection() {
    if (connection != null) {
      connection.retire();
    }
  }

  boolean isOnCurrentConnection() {
    return connection != null && connection.isCurrent();
  }

  /** gRPC calls this from within start and cancel too, so each event takes its turn on the loop. */
  private final class Relay extends ClientCall.Listener<R> {
    @Override
    public void onReady() {
      post(listener::onReady);
    }

    @Override
    public void onMessage(R message) {
      post(() -> listener.onMessage(message));
    }

    @Override
    public void onClose(Status status, Metadata trailers) {
      post(() -> {
        expectEnd = true;
        listener.onEnd(status, trailers);
      });
    }

    private void post(Runnable event) {
      loop.post(() -> {
        if (!closed) {
          event.run();
        }
      });
    }
  }

  private final class ArrivalTracer extends ClientStreamTracer.Factory {
    @Override
    public ClientStreamTracer newClientStreamTracer(ClientStreamTracer.StreamInfo info, Metadata headers) {
      return new ClientStreamTracer() {
        @Override
        public void streamCreated(Attributes transport, Metadata sent) {
          mayHaveArrived = true;
        }
      };
    }
  }
}
