package com.github.lockbroker.v1;

import static io.grpc.MethodDescriptor.generateFullMethodName;

/**
 * <pre>
 * Distributed locks. Any broker serves any request.
 * Every error that the broker raises carries a google.rpc.ErrorInfo whose domain is "lockbroker"
 * and whose reason is the name of a Reason value. The same name is in the trailer
 * "lockbroker-reason". Match on those, never on a message. A status without them came from gRPC
 * itself or from a proxy.
 * A broker that is overloaded answers REASON_LIMIT_EXCEEDED with a retry delay: a
 * google.rpc.RetryInfo, and the trailer "lockbroker-retry-after-ms". The call had no effect. Repeat
 * it after that delay, and a random part of it more.
 * </pre>
 */
@io.grpc.stub.annotations.GrpcGenerated
public final class LockServiceGrpc {

  private LockServiceGrpc() {}

  public static final java.lang.String SERVICE_NAME = "lockbroker.v1.LockService";

  // Static method descriptors that strictly reflect the proto.
  private static volatile io.grpc.MethodDescriptor<com.github.lockbroker.v1.AcquireRequest,
      com.github.lockbroker.v1.AcquireResponse> getAcquireMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "Acquire",
      requestType = com.github.lockbroker.v1.AcquireRequest.class,
      responseType = com.github.lockbroker.v1.AcquireResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.BIDI_STREAMING)
  public static io.grpc.MethodDescriptor<com.github.lockbroker.v1.AcquireRequest,
      com.github.lockbroker.v1.AcquireResponse> getAcquireMethod() {
    io.grpc.MethodDescriptor<com.github.lockbroker.v1.AcquireRequest, com.github.lockbroker.v1.AcquireResponse> getAcquireMethod;
    if ((getAcquireMethod = LockServiceGrpc.getAcquireMethod) == null) {
      synchronized (LockServiceGrpc.class) {
        if ((getAcquireMethod = LockServiceGrpc.getAcquireMethod) == null) {
          LockServiceGrpc.getAcquireMethod = getAcquireMethod =
              io.grpc.MethodDescriptor.<com.github.lockbroker.v1.AcquireRequest, com.github.lockbroker.v1.AcquireResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.BIDI_STREAMING)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "Acquire"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.AcquireRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.AcquireResponse.getDefaultInstance()))
              .setSchemaDescriptor(new LockServiceMethodDescriptorSupplier("Acquire"))
              .build();
        }
      }
    }
    return getAcquireMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.github.lockbroker.v1.MultiplexRequest,
      com.github.lockbroker.v1.MultiplexResponse> getMultiplexMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "Multiplex",
      requestType = com.github.lockbroker.v1.MultiplexRequest.class,
      responseType = com.github.lockbroker.v1.MultiplexResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.BIDI_STREAMING)
  public static io.grpc.MethodDescriptor<com.github.lockbroker.v1.MultiplexRequest,
      com.github.lockbroker.v1.MultiplexResponse> getMultiplexMethod() {
    io.grpc.MethodDescriptor<com.github.lockbroker.v1.MultiplexRequest, com.github.lockbroker.v1.MultiplexResponse> getMultiplexMethod;
    if ((getMultiplexMethod = LockServiceGrpc.getMultiplexMethod) == null) {
      synchronized (LockServiceGrpc.class) {
        if ((getMultiplexMethod = LockServiceGrpc.getMultiplexMethod) == null) {
          LockServiceGrpc.getMultiplexMethod = getMultiplexMethod =
              io.grpc.MethodDescriptor.<com.github.lockbroker.v1.MultiplexRequest, com.github.lockbroker.v1.MultiplexResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.BIDI_STREAMING)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "Multiplex"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.MultiplexRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.MultiplexResponse.getDefaultInstance()))
              .setSchemaDescriptor(new LockServiceMethodDescriptorSupplier("Multiplex"))
              .build();
        }
      }
    }
    return getMultiplexMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.github.lockbroker.v1.AcquireLeaseRequest,
      com.github.lockbroker.v1.AcquireLeaseResponse> getAcquireLeaseMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "AcquireLease",
      requestType = com.github.lockbroker.v1.AcquireLeaseRequest.class,
      responseType = com.github.lockbroker.v1.AcquireLeaseResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<com.github.lockbroker.v1.AcquireLeaseRequest,
      com.github.lockbroker.v1.AcquireLeaseResponse> getAcquireLeaseMethod() {
    io.grpc.MethodDescriptor<com.github.lockbroker.v1.AcquireLeaseRequest, com.github.lockbroker.v1.AcquireLeaseResponse> getAcquireLeaseMethod;
    if ((getAcquireLeaseMethod = LockServiceGrpc.getAcquireLeaseMethod) == null) {
      synchronized (LockServiceGrpc.class) {
        if ((getAcquireLeaseMethod = LockServiceGrpc.getAcquireLeaseMethod) == null) {
          LockServiceGrpc.getAcquireLeaseMethod = getAcquireLeaseMethod =
              io.grpc.MethodDescriptor.<com.github.lockbroker.v1.AcquireLeaseRequest, com.github.lockbroker.v1.AcquireLeaseResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "AcquireLease"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.AcquireLeaseRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.AcquireLeaseResponse.getDefaultInstance()))
              .setSchemaDescriptor(new LockServiceMethodDescriptorSupplier("AcquireLease"))
              .build();
        }
      }
    }
    return getAcquireLeaseMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.github.lockbroker.v1.RenewLeaseRequest,
      com.github.lockbroker.v1.RenewLeaseResponse> getRenewLeaseMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "RenewLease",
      requestType = com.github.lockbroker.v1.RenewLeaseRequest.class,
      responseType = com.github.lockbroker.v1.RenewLeaseResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<com.github.lockbroker.v1.RenewLeaseRequest,
      com.github.lockbroker.v1.RenewLeaseResponse> getRenewLeaseMethod() {
    io.grpc.MethodDescriptor<com.github.lockbroker.v1.RenewLeaseRequest, com.github.lockbroker.v1.RenewLeaseResponse> getRenewLeaseMethod;
    if ((getRenewLeaseMethod = LockServiceGrpc.getRenewLeaseMethod) == null) {
      synchronized (LockServiceGrpc.class) {
        if ((getRenewLeaseMethod = LockServiceGrpc.getRenewLeaseMethod) == null) {
          LockServiceGrpc.getRenewLeaseMethod = getRenewLeaseMethod =
              io.grpc.MethodDescriptor.<com.github.lockbroker.v1.RenewLeaseRequest, com.github.lockbroker.v1.RenewLeaseResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "RenewLease"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.RenewLeaseRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.RenewLeaseResponse.getDefaultInstance()))
              .setSchemaDescriptor(new LockServiceMethodDescriptorSupplier("RenewLease"))
              .build();
        }
      }
    }
    return getRenewLeaseMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.github.lockbroker.v1.ReleaseLeaseRequest,
      com.github.lockbroker.v1.ReleaseLeaseResponse> getReleaseLeaseMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "ReleaseLease",
      requestType = com.github.lockbroker.v1.ReleaseLeaseRequest.class,
      responseType = com.github.lockbroker.v1.ReleaseLeaseResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<com.github.lockbroker.v1.ReleaseLeaseRequest,
      com.github.lockbroker.v1.ReleaseLeaseResponse> getReleaseLeaseMethod() {
    io.grpc.MethodDescriptor<com.github.lockbroker.v1.ReleaseLeaseRequest, com.github.lockbroker.v1.ReleaseLeaseResponse> getReleaseLeaseMethod;
    if ((getReleaseLeaseMethod = LockServiceGrpc.getReleaseLeaseMethod) == null) {
      synchronized (LockServiceGrpc.class) {
        if ((getReleaseLeaseMethod = LockServiceGrpc.getReleaseLeaseMethod) == null) {
          LockServiceGrpc.getReleaseLeaseMethod = getReleaseLeaseMethod =
              io.grpc.MethodDescriptor.<com.github.lockbroker.v1.ReleaseLeaseRequest, com.github.lockbroker.v1.ReleaseLeaseResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "ReleaseLease"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.ReleaseLeaseRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.ReleaseLeaseResponse.getDefaultInstance()))
              .setSchemaDescriptor(new LockServiceMethodDescriptorSupplier("ReleaseLease"))
              .build();
        }
      }
    }
    return getReleaseLeaseMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.github.lockbroker.v1.InspectRequest,
      com.github.lockbroker.v1.InspectResponse> getInspectMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "Inspect",
      requestType = com.github.lockbroker.v1.InspectRequest.class,
      responseType = com.github.lockbroker.v1.InspectResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<com.github.lockbroker.v1.InspectRequest,
      com.github.lockbroker.v1.InspectResponse> getInspectMethod() {
    io.grpc.MethodDescriptor<com.github.lockbroker.v1.InspectRequest, com.github.lockbroker.v1.InspectResponse> getInspectMethod;
    if ((getInspectMethod = LockServiceGrpc.getInspectMethod) == null) {
      synchronized (LockServiceGrpc.class) {
        if ((getInspectMethod = LockServiceGrpc.getInspectMethod) == null) {
          LockServiceGrpc.getInspectMethod = getInspectMethod =
              io.grpc.MethodDescriptor.<com.github.lockbroker.v1.InspectRequest, com.github.lockbroker.v1.InspectResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "Inspect"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.InspectRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.InspectResponse.getDefaultInstance()))
              .setSchemaDescriptor(new LockServiceMethodDescriptorSupplier("Inspect"))
              .build();
        }
      }
    }
    return getInspectMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.github.lockbroker.v1.ListRequest,
      com.github.lockbroker.v1.ListResponse> getListMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "List",
      requestType = com.github.lockbroker.v1.ListRequest.class,
      responseType = com.github.lockbroker.v1.ListResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<com.github.lockbroker.v1.ListRequest,
      com.github.lockbroker.v1.ListResponse> getListMethod() {
    io.grpc.MethodDescriptor<com.github.lockbroker.v1.ListRequest, com.github.lockbroker.v1.ListResponse> getListMethod;
    if ((getListMethod = LockServiceGrpc.getListMethod) == null) {
      synchronized (LockServiceGrpc.class) {
        if ((getListMethod = LockServiceGrpc.getListMethod) == null) {
          LockServiceGrpc.getListMethod = getListMethod =
              io.grpc.MethodDescriptor.<com.github.lockbroker.v1.ListRequest, com.github.lockbroker.v1.ListResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "List"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.ListRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.ListResponse.getDefaultInstance()))
              .setSchemaDescriptor(new LockServiceMethodDescriptorSupplier("List"))
              .build();
        }
      }
    }
    return getListMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.github.lockbroker.v1.WatchRequest,
      com.github.lockbroker.v1.WatchResponse> getWatchMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "Watch",
      requestType = com.github.lockbroker.v1.WatchRequest.class,
      responseType = com.github.lockbroker.v1.WatchResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.SERVER_STREAMING)
  public static io.grpc.MethodDescriptor<com.github.lockbroker.v1.WatchRequest,
      com.github.lockbroker.v1.WatchResponse> getWatchMethod() {
    io.grpc.MethodDescriptor<com.github.lockbroker.v1.WatchRequest, com.github.lockbroker.v1.WatchResponse> getWatchMethod;
    if ((getWatchMethod = LockServiceGrpc.getWatchMethod) == null) {
      synchronized (LockServiceGrpc.class) {
        if ((getWatchMethod = LockServiceGrpc.getWatchMethod) == null) {
          LockServiceGrpc.getWatchMethod = getWatchMethod =
              io.grpc.MethodDescriptor.<com.github.lockbroker.v1.WatchRequest, com.github.lockbroker.v1.WatchResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.SERVER_STREAMING)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "Watch"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.WatchRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.WatchResponse.getDefaultInstance()))
              .setSchemaDescriptor(new LockServiceMethodDescriptorSupplier("Watch"))
              .build();
        }
      }
    }
    return getWatchMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.github.lockbroker.v1.FollowLeaderRequest,
      com.github.lockbroker.v1.FollowLeaderResponse> getFollowLeaderMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "FollowLeader",
      requestType = com.github.lockbroker.v1.FollowLeaderRequest.class,
      responseType = com.github.lockbroker.v1.FollowLeaderResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.SERVER_STREAMING)
  public static io.grpc.MethodDescriptor<com.github.lockbroker.v1.FollowLeaderRequest,
      com.github.lockbroker.v1.FollowLeaderResponse> getFollowLeaderMethod() {
    io.grpc.MethodDescriptor<com.github.lockbroker.v1.FollowLeaderRequest, com.github.lockbroker.v1.FollowLeaderResponse> getFollowLeaderMethod;
    if ((getFollowLeaderMethod = LockServiceGrpc.getFollowLeaderMethod) == null) {
      synchronized (LockServiceGrpc.class) {
        if ((getFollowLeaderMethod = LockServiceGrpc.getFollowLeaderMethod) == null) {
          LockServiceGrpc.getFollowLeaderMethod = getFollowLeaderMethod =
              io.grpc.MethodDescriptor.<com.github.lockbroker.v1.FollowLeaderRequest, com.github.lockbroker.v1.FollowLeaderResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.SERVER_STREAMING)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "FollowLeader"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.FollowLeaderRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.FollowLeaderResponse.getDefaultInstance()))
              .setSchemaDescriptor(new LockServiceMethodDescriptorSupplier("FollowLeader"))
              .build();
        }
      }
    }
    return getFollowLeaderMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.github.lockbroker.v1.CheckRequest,
      com.github.lockbroker.v1.CheckResponse> getCheckMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "Check",
      requestType = com.github.lockbroker.v1.CheckRequest.class,
      responseType = com.github.lockbroker.v1.CheckResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<com.github.lockbroker.v1.CheckRequest,
      com.github.lockbroker.v1.CheckResponse> getCheckMethod() {
    io.grpc.MethodDescriptor<com.github.lockbroker.v1.CheckRequest, com.github.lockbroker.v1.CheckResponse> getCheckMethod;
    if ((getCheckMethod = LockServiceGrpc.getCheckMethod) == null) {
      synchronized (LockServiceGrpc.class) {
        if ((getCheckMethod = LockServiceGrpc.getCheckMethod) == null) {
          LockServiceGrpc.getCheckMethod = getCheckMethod =
              io.grpc.MethodDescriptor.<com.github.lockbroker.v1.CheckRequest, com.github.lockbroker.v1.CheckResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "Check"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.CheckRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.CheckResponse.getDefaultInstance()))
              .setSchemaDescriptor(new LockServiceMethodDescriptorSupplier("Check"))
              .build();
        }
      }
    }
    return getCheckMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.github.lockbroker.v1.RevokeRequest,
      com.github.lockbroker.v1.RevokeResponse> getRevokeMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "Revoke",
      requestType = com.github.lockbroker.v1.RevokeRequest.class,
      responseType = com.github.lockbroker.v1.RevokeResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<com.github.lockbroker.v1.RevokeRequest,
      com.github.lockbroker.v1.RevokeResponse> getRevokeMethod() {
    io.grpc.MethodDescriptor<com.github.lockbroker.v1.RevokeRequest, com.github.lockbroker.v1.RevokeResponse> getRevokeMethod;
    if ((getRevokeMethod = LockServiceGrpc.getRevokeMethod) == null) {
      synchronized (LockServiceGrpc.class) {
        if ((getRevokeMethod = LockServiceGrpc.getRevokeMethod) == null) {
          LockServiceGrpc.getRevokeMethod = getRevokeMethod =
              io.grpc.MethodDescriptor.<com.github.lockbroker.v1.RevokeRequest, com.github.lockbroker.v1.RevokeResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "Revoke"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.RevokeRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.github.lockbroker.v1.RevokeResponse.getDefaultInstance()))
              .setSchemaDescriptor(new LockServiceMethodDescriptorSupplier("Revoke"))
              .build();
        }
      }
    }
    return getRevokeMethod;
  }

  /**
   * Creates a new async stub that supports all call types for the service
   */
  public static LockServiceStub newStub(io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<LockServiceStub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<LockServiceStub>() {
        @java.lang.Override
        public LockServiceStub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new LockServiceStub(channel, callOptions);
        }
      };
    return LockServiceStub.newStub(factory, channel);
  }

  /**
   * Creates a new blocking-style stub that supports all types of calls on the service
   */
  public static LockServiceBlockingV2Stub newBlockingV2Stub(
      io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<LockServiceBlockingV2Stub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<LockServiceBlockingV2Stub>() {
        @java.lang.Override
        public LockServiceBlockingV2Stub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new LockServiceBlockingV2Stub(channel, callOptions);
        }
      };
    return LockServiceBlockingV2Stub.newStub(factory, channel);
  }

  /**
   * Creates a new blocking-style stub that supports unary and streaming output calls on the service
   */
  public static LockServiceBlockingStub newBlockingStub(
      io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<LockServiceBlockingStub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<LockServiceBlockingStub>() {
        @java.lang.Override
        public LockServiceBlockingStub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new LockServiceBlockingStub(channel, callOptions);
        }
      };
    return LockServiceBlockingStub.newStub(factory, channel);
  }

  /**
   * Creates a new ListenableFuture-style stub that supports unary calls on the service
   */
  public static LockServiceFutureStub newFutureStub(
      io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<LockServiceFutureStub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<LockServiceFutureStub>() {
        @java.lang.Override
        public LockServiceFutureStub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new LockServiceFutureStub(channel, callOptions);
        }
      };
    return LockServiceFutureStub.newStub(factory, channel);
  }

  /**
   * <pre>
   * Distributed locks. Any broker serves any request.
   * Every error that the broker raises carries a google.rpc.ErrorInfo whose domain is "lockbroker"
   * and whose reason is the name of a Reason value. The same name is in the trailer
   * "lockbroker-reason". Match on those, never on a message. A status without them came from gRPC
   * itself or from a proxy.
   * A broker that is overloaded answers REASON_LIMIT_EXCEEDED with a retry delay: a
   * google.rpc.RetryInfo, and the trailer "lockbroker-retry-after-ms". The call had no effect. Repeat
   * it after that delay, and a random part of it more.
   * </pre>
   */
  public interface AsyncService {

    /**
     * <pre>
     * Takes a lock. One stream is one request and then its lease.
     * Send the request. The broker may answer `queued` any number of times, then answers `granted`.
     * Send `release` to give the lock up or to stop waiting; the broker answers `released` and ends
     * the stream with OK. Closing only the sending side is not a release.
     * Without `ttl` the lease is stream-bound: the lock frees as soon as the stream ends, and it is
     * lost if the broker stops. The holder hears of a loss as soon as possible, but perhaps after the
     * next grant, so only the fencing token protects its work.
     * With `ttl` the lease is timed, and a client that keeps these rules knows of a loss before
     * anyone else is granted the lock:
     *  1. Note the time, on a monotonic clock, just before sending the request and each heartbeat.
     *  2. Send heartbeats, also while waiting: four per `ttl`, or four per `valid_for` if that is
     *     shorter.
     *  3. `granted` and `renewed` carry a Promise. Your deadline is the time at which you SENT the
     *     message that it answers, plus `valid_for`. Keep the latest deadline of all.
     *  4. You hold the lock until that deadline, or until `lost`, and not a moment longer. A loss is
     *     final, even if a renewal arrives after it.
     *  5. Cancel by sending `release`. A stream that just ends frees a held lock only when the last
     *     promise has run out, and keeps a waiter's place for `ttl` after its last heartbeat.
     * A timed lease with a `lease_id` outlives its stream and its broker: see Resume.
     * </pre>
     */
    default io.grpc.stub.StreamObserver<com.github.lockbroker.v1.AcquireRequest> acquire(
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.AcquireResponse> responseObserver) {
      return io.grpc.stub.ServerCalls.asyncUnimplementedStreamingCall(getAcquireMethod(), responseObserver);
    }

    /**
     * <pre>
     * Carries many Acquire streams, called channels here, on one. It is optional, and spares a busy
     * client most of what gRPC costs per lock.
     * Each channel follows the rules of Acquire, counts as a stream towards the broker's limits, and
     * has this call's credentials. When this call ends, so do all of its channels. A client that lets
     * answers pile up unread has them all ended too.
     * </pre>
     */
    default io.grpc.stub.StreamObserver<com.github.lockbroker.v1.MultiplexRequest> multiplex(
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.MultiplexResponse> responseObserver) {
      return io.grpc.stub.ServerCalls.asyncUnimplementedStreamingCall(getMultiplexMethod(), responseObserver);
    }

    /**
     * <pre>
     * Takes a lock with no stream. Its lease lasts for `ttl` after the grant or the latest renewal,
     * whatever becomes of the caller and of every broker, and any process of the same identity can
     * renew and release it. With a `lease_id` the call is safe to repeat, on any broker.
     * </pre>
     */
    default void acquireLease(com.github.lockbroker.v1.AcquireLeaseRequest request,
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.AcquireLeaseResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getAcquireLeaseMethod(), responseObserver);
    }

    /**
     * <pre>
     * Makes such a lease last for its `ttl` from now. It is safe to repeat. It fails with
     * REASON_LEASE_EXPIRED or REASON_REVOKED if the lock is no longer the caller's.
     * </pre>
     */
    default void renewLease(com.github.lockbroker.v1.RenewLeaseRequest request,
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.RenewLeaseResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getRenewLeaseMethod(), responseObserver);
    }

    /**
     * <pre>
     * Gives such a lease up. It is safe to repeat, and never frees another lease's lock.
     * </pre>
     */
    default void releaseLease(com.github.lockbroker.v1.ReleaseLeaseRequest request,
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.ReleaseLeaseResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getReleaseLeaseMethod(), responseObserver);
    }

    /**
     * <pre>
     * Shows who holds and who awaits one name, on every broker. It may lag by a moment, so never
     * use it to decide who holds: use Check.
     * </pre>
     */
    default void inspect(com.github.lockbroker.v1.InspectRequest request,
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.InspectResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getInspectMethod(), responseObserver);
    }

    /**
     * <pre>
     * Lists the names that are held or awaited, a page at a time.
     * </pre>
     */
    default void list(com.github.lockbroker.v1.ListRequest request,
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.ListResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getListMethod(), responseObserver);
    }

    /**
     * <pre>
     * Sends a name's state now and again when it changes. States that pass quickly are skipped.
     * It ends with UNAVAILABLE when the broker stops or loses ZooKeeper; call it again.
     * </pre>
     */
    default void watch(com.github.lockbroker.v1.WatchRequest request,
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.WatchResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getWatchMethod(), responseObserver);
    }

    /**
     * <pre>
     * Sends an election's leader now and again when it changes. It ends as Watch does.
     * </pre>
     */
    default void followLeader(com.github.lockbroker.v1.FollowLeaderRequest request,
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.FollowLeaderResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getFollowLeaderMethod(), responseObserver);
    }

    /**
     * <pre>
     * Says whether a fencing token belongs to a present holder. The answer was true at some moment
     * during the call. When the holder's broker does not answer, the status is UNAVAILABLE.
     * </pre>
     */
    default void check(com.github.lockbroker.v1.CheckRequest request,
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.CheckResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getCheckMethod(), responseObserver);
    }

    /**
     * <pre>
     * Takes a lock from its holders, who get `lost`. The lock moves on when a holder acknowledges
     * with `release` or its promise runs out, which may be after this call returns. When a holder's
     * broker does not answer, the status is UNAVAILABLE.
     * </pre>
     */
    default void revoke(com.github.lockbroker.v1.RevokeRequest request,
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.RevokeResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getRevokeMethod(), responseObserver);
    }
  }

  /**
   * Base class for the server implementation of the service LockService.
   * <pre>
   * Distributed locks. Any broker serves any request.
   * Every error that the broker raises carries a google.rpc.ErrorInfo whose domain is "lockbroker"
   * and whose reason is the name of a Reason value. The same name is in the trailer
   * "lockbroker-reason". Match on those, never on a message. A status without them came from gRPC
   * itself or from a proxy.
   * A broker that is overloaded answers REASON_LIMIT_EXCEEDED with a retry delay: a
   * google.rpc.RetryInfo, and the trailer "lockbroker-retry-after-ms". The call had no effect. Repeat
   * it after that delay, and a random part of it more.
   * </pre>
   */
  public static abstract class LockServiceImplBase
      implements io.grpc.BindableService, AsyncService {

    @java.lang.Override public final io.grpc.ServerServiceDefinition bindService() {
      return LockServiceGrpc.bindService(this);
    }
  }

  /**
   * A stub to allow clients to do asynchronous rpc calls to service LockService.
   * <pre>
   * Distributed locks. Any broker serves any request.
   * Every error that the broker raises carries a google.rpc.ErrorInfo whose domain is "lockbroker"
   * and whose reason is the name of a Reason value. The same name is in the trailer
   * "lockbroker-reason". Match on those, never on a message. A status without them came from gRPC
   * itself or from a proxy.
   * A broker that is overloaded answers REASON_LIMIT_EXCEEDED with a retry delay: a
   * google.rpc.RetryInfo, and the trailer "lockbroker-retry-after-ms". The call had no effect. Repeat
   * it after that delay, and a random part of it more.
   * </pre>
   */
  public static final class LockServiceStub
      extends io.grpc.stub.AbstractAsyncStub<LockServiceStub> {
    private LockServiceStub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected LockServiceStub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new LockServiceStub(channel, callOptions);
    }

    /**
     * <pre>
     * Takes a lock. One stream is one request and then its lease.
     * Send the request. The broker may answer `queued` any number of times, then answers `granted`.
     * Send `release` to give the lock up or to stop waiting; the broker answers `released` and ends
     * the stream with OK. Closing only the sending side is not a release.
     * Without `ttl` the lease is stream-bound: the lock frees as soon as the stream ends, and it is
     * lost if the broker stops. The holder hears of a loss as soon as possible, but perhaps after the
     * next grant, so only the fencing token protects its work.
     * With `ttl` the lease is timed, and a client that keeps these rules knows of a loss before
     * anyone else is granted the lock:
     *  1. Note the time, on a monotonic clock, just before sending the request and each heartbeat.
     *  2. Send heartbeats, also while waiting: four per `ttl`, or four per `valid_for` if that is
     *     shorter.
     *  3. `granted` and `renewed` carry a Promise. Your deadline is the time at which you SENT the
     *     message that it answers, plus `valid_for`. Keep the latest deadline of all.
     *  4. You hold the lock until that deadline, or until `lost`, and not a moment longer. A loss is
     *     final, even if a renewal arrives after it.
     *  5. Cancel by sending `release`. A stream that just ends frees a held lock only when the last
     *     promise has run out, and keeps a waiter's place for `ttl` after its last heartbeat.
     * A timed lease with a `lease_id` outlives its stream and its broker: see Resume.
     * </pre>
     */
    public io.grpc.stub.StreamObserver<com.github.lockbroker.v1.AcquireRequest> acquire(
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.AcquireResponse> responseObserver) {
      return io.grpc.stub.ClientCalls.asyncBidiStreamingCall(
          getChannel().newCall(getAcquireMethod(), getCallOptions()), responseObserver);
    }

    /**
     * <pre>
     * Carries many Acquire streams, called channels here, on one. It is optional, and spares a busy
     * client most of what gRPC costs per lock.
     * Each channel follows the rules of Acquire, counts as a stream towards the broker's limits, and
     * has this call's credentials. When this call ends, so do all of its channels. A client that lets
     * answers pile up unread has them all ended too.
     * </pre>
     */
    public io.grpc.stub.StreamObserver<com.github.lockbroker.v1.MultiplexRequest> multiplex(
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.MultiplexResponse> responseObserver) {
      return io.grpc.stub.ClientCalls.asyncBidiStreamingCall(
          getChannel().newCall(getMultiplexMethod(), getCallOptions()), responseObserver);
    }

    /**
     * <pre>
     * Takes a lock with no stream. Its lease lasts for `ttl` after the grant or the latest renewal,
     * whatever becomes of the caller and of every broker, and any process of the same identity can
     * renew and release it. With a `lease_id` the call is safe to repeat, on any broker.
     * </pre>
     */
    public void acquireLease(com.github.lockbroker.v1.AcquireLeaseRequest request,
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.AcquireLeaseResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getAcquireLeaseMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Makes such a lease last for its `ttl` from now. It is safe to repeat. It fails with
     * REASON_LEASE_EXPIRED or REASON_REVOKED if the lock is no longer the caller's.
     * </pre>
     */
    public void renewLease(com.github.lockbroker.v1.RenewLeaseRequest request,
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.RenewLeaseResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getRenewLeaseMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Gives such a lease up. It is safe to repeat, and never frees another lease's lock.
     * </pre>
     */
    public void releaseLease(com.github.lockbroker.v1.ReleaseLeaseRequest request,
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.ReleaseLeaseResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getReleaseLeaseMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Shows who holds and who awaits one name, on every broker. It may lag by a moment, so never
     * use it to decide who holds: use Check.
     * </pre>
     */
    public void inspect(com.github.lockbroker.v1.InspectRequest request,
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.InspectResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getInspectMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Lists the names that are held or awaited, a page at a time.
     * </pre>
     */
    public void list(com.github.lockbroker.v1.ListRequest request,
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.ListResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getListMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Sends a name's state now and again when it changes. States that pass quickly are skipped.
     * It ends with UNAVAILABLE when the broker stops or loses ZooKeeper; call it again.
     * </pre>
     */
    public void watch(com.github.lockbroker.v1.WatchRequest request,
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.WatchResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncServerStreamingCall(
          getChannel().newCall(getWatchMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Sends an election's leader now and again when it changes. It ends as Watch does.
     * </pre>
     */
    public void followLeader(com.github.lockbroker.v1.FollowLeaderRequest request,
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.FollowLeaderResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncServerStreamingCall(
          getChannel().newCall(getFollowLeaderMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Says whether a fencing token belongs to a present holder. The answer was true at some moment
     * during the call. When the holder's broker does not answer, the status is UNAVAILABLE.
     * </pre>
     */
    public void check(com.github.lockbroker.v1.CheckRequest request,
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.CheckResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getCheckMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Takes a lock from its holders, who get `lost`. The lock moves on when a holder acknowledges
     * with `release` or its promise runs out, which may be after this call returns. When a holder's
     * broker does not answer, the status is UNAVAILABLE.
     * </pre>
     */
    public void revoke(com.github.lockbroker.v1.RevokeRequest request,
        io.grpc.stub.StreamObserver<com.github.lockbroker.v1.RevokeResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getRevokeMethod(), getCallOptions()), request, responseObserver);
    }
  }

  /**
   * A stub to allow clients to do synchronous rpc calls to service LockService.
   * <pre>
   * Distributed locks. Any broker serves any request.
   * Every error that the broker raises carries a google.rpc.ErrorInfo whose domain is "lockbroker"
   * and whose reason is the name of a Reason value. The same name is in the trailer
   * "lockbroker-reason". Match on those, never on a message. A status without them came from gRPC
   * itself or from a proxy.
   * A broker that is overloaded answers REASON_LIMIT_EXCEEDED with a retry delay: a
   * google.rpc.RetryInfo, and the trailer "lockbroker-retry-after-ms". The call had no effect. Repeat
   * it after that delay, and a random part of it more.
   * </pre>
   */
  public static final class LockServiceBlockingV2Stub
      extends io.grpc.stub.AbstractBlockingStub<LockServiceBlockingV2Stub> {
    private LockServiceBlockingV2Stub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected LockServiceBlockingV2Stub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new LockServiceBlockingV2Stub(channel, callOptions);
    }

    /**
     * <pre>
     * Takes a lock. One stream is one request and then its lease.
     * Send the request. The broker may answer `queued` any number of times, then answers `granted`.
     * Send `release` to give the lock up or to stop waiting; the broker answers `released` and ends
     * the stream with OK. Closing only the sending side is not a release.
     * Without `ttl` the lease is stream-bound: the lock frees as soon as the stream ends, and it is
     * lost if the broker stops. The holder hears of a loss as soon as possible, but perhaps after the
     * next grant, so only the fencing token protects its work.
     * With `ttl` the lease is timed, and a client that keeps these rules knows of a loss before
     * anyone else is granted the lock:
     *  1. Note the time, on a monotonic clock, just before sending the request and each heartbeat.
     *  2. Send heartbeats, also while waiting: four per `ttl`, or four per `valid_for` if that is
     *     shorter.
     *  3. `granted` and `renewed` carry a Promise. Your deadline is the time at which you SENT the
     *     message that it answers, plus `valid_for`. Keep the latest deadline of all.
     *  4. You hold the lock until that deadline, or until `lost`, and not a moment longer. A loss is
     *     final, even if a renewal arrives after it.
     *  5. Cancel by sending `release`. A stream that just ends frees a held lock only when the last
     *     promise has run out, and keeps a waiter's place for `ttl` after its last heartbeat.
     * A timed lease with a `lease_id` outlives its stream and its broker: see Resume.
     * </pre>
     */
    @io.grpc.ExperimentalApi("https://github.com/grpc/grpc-java/issues/10918")
    public io.grpc.stub.BlockingClientCall<com.github.lockbroker.v1.AcquireRequest, com.github.lockbroker.v1.AcquireResponse>
        acquire() {
      return io.grpc.stub.ClientCalls.blockingBidiStreamingCall(
          getChannel(), getAcquireMethod(), getCallOptions());
    }

    /**
     * <pre>
     * Carries many Acquire streams, called channels here, on one. It is optional, and spares a busy
     * client most of what gRPC costs per lock.
     * Each channel follows the rules of Acquire, counts as a stream towards the broker's limits, and
     * has this call's credentials. When this call ends, so do all of its channels. A client that lets
     * answers pile up unread has them all ended too.
     * </pre>
     */
    @io.grpc.ExperimentalApi("https://github.com/grpc/grpc-java/issues/10918")
    public io.grpc.stub.BlockingClientCall<com.github.lockbroker.v1.MultiplexRequest, com.github.lockbroker.v1.MultiplexResponse>
        multiplex() {
      return io.grpc.stub.ClientCalls.blockingBidiStreamingCall(
          getChannel(), getMultiplexMethod(), getCallOptions());
    }

    /**
     * <pre>
     * Takes a lock with no stream. Its lease lasts for `ttl` after the grant or the latest renewal,
     * whatever becomes of the caller and of every broker, and any process of the same identity can
     * renew and release it. With a `lease_id` the call is safe to repeat, on any broker.
     * </pre>
     */
    public com.github.lockbroker.v1.AcquireLeaseResponse acquireLease(com.github.lockbroker.v1.AcquireLeaseRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getAcquireLeaseMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Makes such a lease last for its `ttl` from now. It is safe to repeat. It fails with
     * REASON_LEASE_EXPIRED or REASON_REVOKED if the lock is no longer the caller's.
     * </pre>
     */
    public com.github.lockbroker.v1.RenewLeaseResponse renewLease(com.github.lockbroker.v1.RenewLeaseRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getRenewLeaseMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Gives such a lease up. It is safe to repeat, and never frees another lease's lock.
     * </pre>
     */
    public com.github.lockbroker.v1.ReleaseLeaseResponse releaseLease(com.github.lockbroker.v1.ReleaseLeaseRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getReleaseLeaseMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Shows who holds and who awaits one name, on every broker. It may lag by a moment, so never
     * use it to decide who holds: use Check.
     * </pre>
     */
    public com.github.lockbroker.v1.InspectResponse inspect(com.github.lockbroker.v1.InspectRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getInspectMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Lists the names that are held or awaited, a page at a time.
     * </pre>
     */
    public com.github.lockbroker.v1.ListResponse list(com.github.lockbroker.v1.ListRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getListMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Sends a name's state now and again when it changes. States that pass quickly are skipped.
     * It ends with UNAVAILABLE when the broker stops or loses ZooKeeper; call it again.
     * </pre>
     */
    @io.grpc.ExperimentalApi("https://github.com/grpc/grpc-java/issues/10918")
    public io.grpc.stub.BlockingClientCall<?, com.github.lockbroker.v1.WatchResponse>
        watch(com.github.lockbroker.v1.WatchRequest request) {
      return io.grpc.stub.ClientCalls.blockingV2ServerStreamingCall(
          getChannel(), getWatchMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Sends an election's leader now and again when it changes. It ends as Watch does.
     * </pre>
     */
    @io.grpc.ExperimentalApi("https://github.com/grpc/grpc-java/issues/10918")
    public io.grpc.stub.BlockingClientCall<?, com.github.lockbroker.v1.FollowLeaderResponse>
        followLeader(com.github.lockbroker.v1.FollowLeaderRequest request) {
      return io.grpc.stub.ClientCalls.blockingV2ServerStreamingCall(
          getChannel(), getFollowLeaderMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Says whether a fencing token belongs to a present holder. The answer was true at some moment
     * during the call. When the holder's broker does not answer, the status is UNAVAILABLE.
     * </pre>
     */
    public com.github.lockbroker.v1.CheckResponse check(com.github.lockbroker.v1.CheckRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getCheckMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Takes a lock from its holders, who get `lost`. The lock moves on when a holder acknowledges
     * with `release` or its promise runs out, which may be after this call returns. When a holder's
     * broker does not answer, the status is UNAVAILABLE.
     * </pre>
     */
    public com.github.lockbroker.v1.RevokeResponse revoke(com.github.lockbroker.v1.RevokeRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getRevokeMethod(), getCallOptions(), request);
    }
  }

  /**
   * A stub to allow clients to do limited synchronous rpc calls to service LockService.
   * <pre>
   * Distributed locks. Any broker serves any request.
   * Every error that the broker raises carries a google.rpc.ErrorInfo whose domain is "lockbroker"
   * and whose reason is the name of a Reason value. The same name is in the trailer
   * "lockbroker-reason". Match on those, never on a message. A status without them came from gRPC
   * itself or from a proxy.
   * A broker that is overloaded answers REASON_LIMIT_EXCEEDED with a retry delay: a
   * google.rpc.RetryInfo, and the trailer "lockbroker-retry-after-ms". The call had no effect. Repeat
   * it after that delay, and a random part of it more.
   * </pre>
   */
  public static final class LockServiceBlockingStub
      extends io.grpc.stub.AbstractBlockingStub<LockServiceBlockingStub> {
    private LockServiceBlockingStub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected LockServiceBlockingStub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new LockServiceBlockingStub(channel, callOptions);
    }

    /**
     * <pre>
     * Takes a lock with no stream. Its lease lasts for `ttl` after the grant or the latest renewal,
     * whatever becomes of the caller and of every broker, and any process of the same identity can
     * renew and release it. With a `lease_id` the call is safe to repeat, on any broker.
     * </pre>
     */
    public com.github.lockbroker.v1.AcquireLeaseResponse acquireLease(com.github.lockbroker.v1.AcquireLeaseRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getAcquireLeaseMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Makes such a lease last for its `ttl` from now. It is safe to repeat. It fails with
     * REASON_LEASE_EXPIRED or REASON_REVOKED if the lock is no longer the caller's.
     * </pre>
     */
    public com.github.lockbroker.v1.RenewLeaseResponse renewLease(com.github.lockbroker.v1.RenewLeaseRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getRenewLeaseMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Gives such a lease up. It is safe to repeat, and never frees another lease's lock.
     * </pre>
     */
    public com.github.lockbroker.v1.ReleaseLeaseResponse releaseLease(com.github.lockbroker.v1.ReleaseLeaseRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getReleaseLeaseMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Shows who holds and who awaits one name, on every broker. It may lag by a moment, so never
     * use it to decide who holds: use Check.
     * </pre>
     */
    public com.github.lockbroker.v1.InspectResponse inspect(com.github.lockbroker.v1.InspectRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getInspectMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Lists the names that are held or awaited, a page at a time.
     * </pre>
     */
    public com.github.lockbroker.v1.ListResponse list(com.github.lockbroker.v1.ListRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getListMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Sends a name's state now and again when it changes. States that pass quickly are skipped.
     * It ends with UNAVAILABLE when the broker stops or loses ZooKeeper; call it again.
     * </pre>
     */
    public java.util.Iterator<com.github.lockbroker.v1.WatchResponse> watch(
        com.github.lockbroker.v1.WatchRequest request) {
      return io.grpc.stub.ClientCalls.blockingServerStreamingCall(
          getChannel(), getWatchMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Sends an election's leader now and again when it changes. It ends as Watch does.
     * </pre>
     */
    public java.util.Iterator<com.github.lockbroker.v1.FollowLeaderResponse> followLeader(
        com.github.lockbroker.v1.FollowLeaderRequest request) {
      return io.grpc.stub.ClientCalls.blockingServerStreamingCall(
          getChannel(), getFollowLeaderMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Says whether a fencing token belongs to a present holder. The answer was true at some moment
     * during the call. When the holder's broker does not answer, the status is UNAVAILABLE.
     * </pre>
     */
    public com.github.lockbroker.v1.CheckResponse check(com.github.lockbroker.v1.CheckRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getCheckMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Takes a lock from its holders, who get `lost`. The lock moves on when a holder acknowledges
     * with `release` or its promise runs out, which may be after this call returns. When a holder's
     * broker does not answer, the status is UNAVAILABLE.
     * </pre>
     */
    public com.github.lockbroker.v1.RevokeResponse revoke(com.github.lockbroker.v1.RevokeRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getRevokeMethod(), getCallOptions(), request);
    }
  }

  /**
   * A stub to allow clients to do ListenableFuture-style rpc calls to service LockService.
   * <pre>
   * Distributed locks. Any broker serves any request.
   * Every error that the broker raises carries a google.rpc.ErrorInfo whose domain is "lockbroker"
   * and whose reason is the name of a Reason value. The same name is in the trailer
   * "lockbroker-reason". Match on those, never on a message. A status without them came from gRPC
   * itself or from a proxy.
   * A broker that is overloaded answers REASON_LIMIT_EXCEEDED with a retry delay: a
   * google.rpc.RetryInfo, and the trailer "lockbroker-retry-after-ms". The call had no effect. Repeat
   * it after that delay, and a random part of it more.
   * </pre>
   */
  public static final class LockServiceFutureStub
      extends io.grpc.stub.AbstractFutureStub<LockServiceFutureStub> {
    private LockServiceFutureStub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected LockServiceFutureStub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new LockServiceFutureStub(channel, callOptions);
    }

    /**
     * <pre>
     * Takes a lock with no stream. Its lease lasts for `ttl` after the grant or the latest renewal,
     * whatever becomes of the caller and of every broker, and any process of the same identity can
     * renew and release it. With a `lease_id` the call is safe to repeat, on any broker.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<com.github.lockbroker.v1.AcquireLeaseResponse> acquireLease(
        com.github.lockbroker.v1.AcquireLeaseRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getAcquireLeaseMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Makes such a lease last for its `ttl` from now. It is safe to repeat. It fails with
     * REASON_LEASE_EXPIRED or REASON_REVOKED if the lock is no longer the caller's.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<com.github.lockbroker.v1.RenewLeaseResponse> renewLease(
        com.github.lockbroker.v1.RenewLeaseRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getRenewLeaseMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Gives such a lease up. It is safe to repeat, and never frees another lease's lock.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<com.github.lockbroker.v1.ReleaseLeaseResponse> releaseLease(
        com.github.lockbroker.v1.ReleaseLeaseRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getReleaseLeaseMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Shows who holds and who awaits one name, on every broker. It may lag by a moment, so never
     * use it to decide who holds: use Check.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<com.github.lockbroker.v1.InspectResponse> inspect(
        com.github.lockbroker.v1.InspectRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getInspectMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Lists the names that are held or awaited, a page at a time.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<com.github.lockbroker.v1.ListResponse> list(
        com.github.lockbroker.v1.ListRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getListMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Says whether a fencing token belongs to a present holder. The answer was true at some moment
     * during the call. When the holder's broker does not answer, the status is UNAVAILABLE.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<com.github.lockbroker.v1.CheckResponse> check(
        com.github.lockbroker.v1.CheckRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getCheckMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Takes a lock from its holders, who get `lost`. The lock moves on when a holder acknowledges
     * with `release` or its promise runs out, which may be after this call returns. When a holder's
     * broker does not answer, the status is UNAVAILABLE.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<com.github.lockbroker.v1.RevokeResponse> revoke(
        com.github.lockbroker.v1.RevokeRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getRevokeMethod(), getCallOptions()), request);
    }
  }

  private static final int METHODID_ACQUIRE_LEASE = 0;
  private static final int METHODID_RENEW_LEASE = 1;
  private static final int METHODID_RELEASE_LEASE = 2;
  private static final int METHODID_INSPECT = 3;
  private static final int METHODID_LIST = 4;
  private static final int METHODID_WATCH = 5;
  private static final int METHODID_FOLLOW_LEADER = 6;
  private static final int METHODID_CHECK = 7;
  private static final int METHODID_REVOKE = 8;
  private static final int METHODID_ACQUIRE = 9;
  private static final int METHODID_MULTIPLEX = 10;

  private static final class MethodHandlers<Req, Resp> implements
      io.grpc.stub.ServerCalls.UnaryMethod<Req, Resp>,
      io.grpc.stub.ServerCalls.ServerStreamingMethod<Req, Resp>,
      io.grpc.stub.ServerCalls.ClientStreamingMethod<Req, Resp>,
      io.grpc.stub.ServerCalls.BidiStreamingMethod<Req, Resp> {
    private final AsyncService serviceImpl;
    private final int methodId;

    MethodHandlers(AsyncService serviceImpl, int methodId) {
      this.serviceImpl = serviceImpl;
      this.methodId = methodId;
    }

    @java.lang.Override
    @java.lang.SuppressWarnings("unchecked")
    public void invoke(Req request, io.grpc.stub.StreamObserver<Resp> responseObserver) {
      switch (methodId) {
        case METHODID_ACQUIRE_LEASE:
          serviceImpl.acquireLease((com.github.lockbroker.v1.AcquireLeaseRequest) request,
              (io.grpc.stub.StreamObserver<com.github.lockbroker.v1.AcquireLeaseResponse>) responseObserver);
          break;
        case METHODID_RENEW_LEASE:
          serviceImpl.renewLease((com.github.lockbroker.v1.RenewLeaseRequest) request,
              (io.grpc.stub.StreamObserver<com.github.lockbroker.v1.RenewLeaseResponse>) responseObserver);
          break;
        case METHODID_RELEASE_LEASE:
          serviceImpl.releaseLease((com.github.lockbroker.v1.ReleaseLeaseRequest) request,
              (io.grpc.stub.StreamObserver<com.github.lockbroker.v1.ReleaseLeaseResponse>) responseObserver);
          break;
        case METHODID_INSPECT:
          serviceImpl.inspect((com.github.lockbroker.v1.InspectRequest) request,
              (io.grpc.stub.StreamObserver<com.github.lockbroker.v1.InspectResponse>) responseObserver);
          break;
        case METHODID_LIST:
          serviceImpl.list((com.github.lockbroker.v1.ListRequest) request,
              (io.grpc.stub.StreamObserver<com.github.lockbroker.v1.ListResponse>) responseObserver);
          break;
        case METHODID_WATCH:
          serviceImpl.watch((com.github.lockbroker.v1.WatchRequest) request,
              (io.grpc.stub.StreamObserver<com.github.lockbroker.v1.WatchResponse>) responseObserver);
          break;
        case METHODID_FOLLOW_LEADER:
          serviceImpl.followLeader((com.github.lockbroker.v1.FollowLeaderRequest) request,
              (io.grpc.stub.StreamObserver<com.github.lockbroker.v1.FollowLeaderResponse>) responseObserver);
          break;
        case METHODID_CHECK:
          serviceImpl.check((com.github.lockbroker.v1.CheckRequest) request,
              (io.grpc.stub.StreamObserver<com.github.lockbroker.v1.CheckResponse>) responseObserver);
          break;
        case METHODID_REVOKE:
          serviceImpl.revoke((com.github.lockbroker.v1.RevokeRequest) request,
              (io.grpc.stub.StreamObserver<com.github.lockbroker.v1.RevokeResponse>) responseObserver);
          break;
        default:
          throw new AssertionError();
      }
    }

    @java.lang.Override
    @java.lang.SuppressWarnings("unchecked")
    public io.grpc.stub.StreamObserver<Req> invoke(
        io.grpc.stub.StreamObserver<Resp> responseObserver) {
      switch (methodId) {
        case METHODID_ACQUIRE:
          return (io.grpc.stub.StreamObserver<Req>) serviceImpl.acquire(
              (io.grpc.stub.StreamObserver<com.github.lockbroker.v1.AcquireResponse>) responseObserver);
        case METHODID_MULTIPLEX:
          return (io.grpc.stub.StreamObserver<Req>) serviceImpl.multiplex(
              (io.grpc.stub.StreamObserver<com.github.lockbroker.v1.MultiplexResponse>) responseObserver);
        default:
          throw new AssertionError();
      }
    }
  }

  public static final io.grpc.ServerServiceDefinition bindService(AsyncService service) {
    return io.grpc.ServerServiceDefinition.builder(getServiceDescriptor())
        .addMethod(
          getAcquireMethod(),
          io.grpc.stub.ServerCalls.asyncBidiStreamingCall(
            new MethodHandlers<
              com.github.lockbroker.v1.AcquireRequest,
              com.github.lockbroker.v1.AcquireResponse>(
                service, METHODID_ACQUIRE)))
        .addMethod(
          getMultiplexMethod(),
          io.grpc.stub.ServerCalls.asyncBidiStreamingCall(
            new MethodHandlers<
              com.github.lockbroker.v1.MultiplexRequest,
              com.github.lockbroker.v1.MultiplexResponse>(
                service, METHODID_MULTIPLEX)))
        .addMethod(
          getAcquireLeaseMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              com.github.lockbroker.v1.AcquireLeaseRequest,
              com.github.lockbroker.v1.AcquireLeaseResponse>(
                service, METHODID_ACQUIRE_LEASE)))
        .addMethod(
          getRenewLeaseMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              com.github.lockbroker.v1.RenewLeaseRequest,
              com.github.lockbroker.v1.RenewLeaseResponse>(
                service, METHODID_RENEW_LEASE)))
        .addMethod(
          getReleaseLeaseMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              com.github.lockbroker.v1.ReleaseLeaseRequest,
              com.github.lockbroker.v1.ReleaseLeaseResponse>(
                service, METHODID_RELEASE_LEASE)))
        .addMethod(
          getInspectMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              com.github.lockbroker.v1.InspectRequest,
              com.github.lockbroker.v1.InspectResponse>(
                service, METHODID_INSPECT)))
        .addMethod(
          getListMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              com.github.lockbroker.v1.ListRequest,
              com.github.lockbroker.v1.ListResponse>(
                service, METHODID_LIST)))
        .addMethod(
          getWatchMethod(),
          io.grpc.stub.ServerCalls.asyncServerStreamingCall(
            new MethodHandlers<
              com.github.lockbroker.v1.WatchRequest,
              com.github.lockbroker.v1.WatchResponse>(
                service, METHODID_WATCH)))
        .addMethod(
          getFollowLeaderMethod(),
          io.grpc.stub.ServerCalls.asyncServerStreamingCall(
            new MethodHandlers<
              com.github.lockbroker.v1.FollowLeaderRequest,
              com.github.lockbroker.v1.FollowLeaderResponse>(
                service, METHODID_FOLLOW_LEADER)))
        .addMethod(
          getCheckMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              com.github.lockbroker.v1.CheckRequest,
              com.github.lockbroker.v1.CheckResponse>(
                service, METHODID_CHECK)))
        .addMethod(
          getRevokeMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              com.github.lockbroker.v1.RevokeRequest,
              com.github.lockbroker.v1.RevokeResponse>(
                service, METHODID_REVOKE)))
        .build();
  }

  private static abstract class LockServiceBaseDescriptorSupplier
      implements io.grpc.protobuf.ProtoFileDescriptorSupplier, io.grpc.protobuf.ProtoServiceDescriptorSupplier {
    LockServiceBaseDescriptorSupplier() {}

    @java.lang.Override
    public com.google.protobuf.Descriptors.FileDescriptor getFileDescriptor() {
      return com.github.lockbroker.v1.LockProto.getDescriptor();
    }

    @java.lang.Override
    public com.google.protobuf.Descriptors.ServiceDescriptor getServiceDescriptor() {
      return getFileDescriptor().findServiceByName("LockService");
    }
  }

  private static final class LockServiceFileDescriptorSupplier
      extends LockServiceBaseDescriptorSupplier {
    LockServiceFileDescriptorSupplier() {}
  }

  private static final class LockServiceMethodDescriptorSupplier
      extends LockServiceBaseDescriptorSupplier
      implements io.grpc.protobuf.ProtoMethodDescriptorSupplier {
    private final java.lang.String methodName;

    LockServiceMethodDescriptorSupplier(java.lang.String methodName) {
      this.methodName = methodName;
    }

    @java.lang.Override
    public com.google.protobuf.Descriptors.MethodDescriptor getMethodDescriptor() {
      return getServiceDescriptor().findMethodByName(methodName);
    }
  }

  private static volatile io.grpc.ServiceDescriptor serviceDescriptor;

  public static io.grpc.ServiceDescriptor getServiceDescriptor() {
    io.grpc.ServiceDescriptor result = serviceDescriptor;
    if (result == null) {
      synchronized (LockServiceGrpc.class) {
        result = serviceDescriptor;
        if (result == null) {
          serviceDescriptor = result = io.grpc.ServiceDescriptor.newBuilder(SERVICE_NAME)
              .setSchemaDescriptor(new LockServiceFileDescriptorSupplier())
              .addMethod(getAcquireMethod())
              .addMethod(getMultiplexMethod())
              .addMethod(getAcquireLeaseMethod())
              .addMethod(getRenewLeaseMethod())
              .addMethod(getReleaseLeaseMethod())
              .addMethod(getInspectMethod())
              .addMethod(getListMethod())
              .addMethod(getWatchMethod())
              .addMethod(getFollowLeaderMethod())
              .addMethod(getCheckMethod())
              .addMethod(getRevokeMethod())
              .build();
        }
      }
    }
    return result;
  }
}
