package com.github.lockbroker.transport;

import com.github.lockbroker.v1.AcquireRequest;
import com.github.lockbroker.v1.AcquireResponse;
import com.github.lockbroker.v1.ChannelRequest;
import com.github.lockbroker.v1.ChannelResponse;
import com.github.lockbroker.v1.Failure;
import com.github.lockbroker.v1.LockServiceGrpc;
import com.github.lockbroker.v1.MultiplexRequest;
import com.github.lockbroker.v1.MultiplexResponse;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** Carries many leases on one Multiplex call, and sends together whatever they have ready. */
public final class Multiplexer implements Call.Listener<MultiplexResponse> {
  /** New leases use a call for only this long, so that they get the latest token. It ends with the last of them. */
  private static final long LIFE = TimeUnit.SECONDS.toNanos(1);
  /** A batch is sent once it has this much. With the largest request on top it stays under 48 KiB. */
  private static final int BATCH_BYTES = 12 << 10;
  private static final int FRAMING_BYTES = 4;

  /** Hears a channel's answers, and its end: by a failure of its own, or with the whole call. */
  public interface Listener extends Call.Listener<AcquireResponse> {
    /** Takes the failure that ends the channel. */
    void onFailure(Failure failure);
  }

  private record Outgoing(Channel from, ChannelRequest request) {}

  private final Loop loop;
  private final Call<MultiplexRequest, MultiplexResponse> call;
  private final Future<?> expiry;
  private final Map<Long, Channel> channels = new LinkedHashMap<>();
  private final List<Outgoing> unsent = new ArrayList<>();
  private long lastNumber;
  private boolean connected;
  private boolean retired;
  private boolean over;

  Multiplexer(Endpoint endpoint, boolean retry) {
    loop = endpoint.dialer.loop();
    call = new Call<>(endpoint, LockServiceGrpc.getMultiplexMethod(), retry, Trace.NONE, this);
    expiry = loop.after(LIFE, this::retire);
  }

  boolean takesLeases() {
    return !retired && call.isOnCurrentConnection();
  }

  Channel open(AcquireRequest first, Trace trace, Listener listener) {
    Channel channel = new Channel(++lastNumber, listener);
    channels.put(channel.number, channel);
    enqueue(channel,
        ChannelRequest.newBuilder().setMessage(first).setTraceparent(trace.parent()).setTracestate(trace.state()));
    return channel;
  }

  /** Turns new leases away. */
  void retire() {
    retired = true;
    endIfUnused();
  }

  @Override
  public void onReady() {
    connected = true;
    flush();
  }

  @Override
  public void onMessage(MultiplexResponse batch) {
    for (ChannelResponse response : batch.getResponsesList()) {
      Channel channel = channels.get(response.getChannel());
      if (channel != null) {
        channel.receive(response);
      }
    }
  }

  @Override
  public void onEnd(Status status, Metadata trailers) {
    retire();
    for (Channel channel : List.copyOf(channels.values())) {
      channel.end();
      channel.listener.onEnd(status, trailers);
    }
  }

  private void enqueue(Channel from, ChannelRequest.Builder request) {
    unsent.add(new Outgoing(from, request.setChannel(from.number).build()));
    if (unsent.size() == 1) {
      loop.post(this::flush); // What is already queued on the loop gets to add its messages.
    }
  }

  private void flush() {
    if (!connected || over) {
      return;
    }
    MultiplexRequest.Builder batch = MultiplexRequest.newBuilder();
    int size = 0;
    for (Outgoing outgoing : unsent) {
      if (outgoing.from.ended && !outgoing.from.started) {
        continue; // It was given up while the call was connecting.
      }
      outgoing.from.started = true;
      batch.addRequests(outgoing.request);
      size += outgoing.request.getSerializedSize() + FRAMING_BYTES;
      if (size >= BATCH_BYTES) {
        call.send(batch.build(), false);
        batch.clear();
        size = 0;
      }
    }
    if (size > 0) {
      call.send(batch.build(), false);
    }
    unsent.clear();
  }

  private void endIfUnused() {
    if (retired && channels.isEmpty() && !over) {
      over = true;
      expiry.cancel(false);
      call.close(false);
    }
  }

  /** Stands for one Acquire stream. Its listener never runs inside its methods, or after it is closed. */
  public final class Channel {
    private final long number;
    private final Listener listener;
    private boolean started;
    private boolean ended;
    private boolean closed;

    private Channel(long number, Listener listener) {
      this.number = number;
      this.listener = listener;
    }

    /** Sends without blocking. */
    public void send(AcquireRequest message) {
      if (!ended) {
        enqueue(this, ChannelRequest.newBuilder().setMessage(message));
      }
    }

    /** Abandons the channel. If it was silent, its connection may be dead and takes no new leases. */
    public void close(boolean silent) {
      closed = true;
      if (silent) {
        call.distrustConnection();
      }
      if (!ended) {
        enqueue(this, ChannelRequest.newBuilder());
        end();
      }
    }

    private void receive(ChannelResponse response) {
      if (response.hasFailure()) {
        end();
        listener.onFailure(response.getFailure());
      } else if (response.getMessage().hasReleased()) {
        end();
        listener.onMessage(response.getMessage());
        if (!closed) {
          listener.onEnd(Status.OK, new Metadata());
        }
      } else {
        listener.onMessage(response.getMessage());
      }
    }

    private void end() {
      ended = true;
      channels.remove(number);
      endIfUnused();
    }
  }
}
