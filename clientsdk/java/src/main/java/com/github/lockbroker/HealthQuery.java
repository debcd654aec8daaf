package com.github.lockbroker;

import com.google.protobuf.Empty;
import com.google.protobuf.Int32Value;
import io.grpc.MethodDescriptor;
import io.grpc.protobuf.ProtoUtils;

/** gRPC's health check. Its messages are these two on the wire, which saves depending on grpc-services. */
final class HealthQuery extends Query<Empty, Int32Value, Void> {
  private static final int SERVING = 1;
  private static final MethodDescriptor<Empty, Int32Value> CHECK = MethodDescriptor
      .newBuilder(
          ProtoUtils.marshaller(Empty.getDefaultInstance()), ProtoUtils.marshaller(Int32Value.getDefaultInstance()))
      .setType(MethodDescriptor.MethodType.UNARY)
      .setFullMethodName("grpc.health.v1.Health/Check")
      .build();

  HealthQuery(Session session) {
    super(session, CHECK, Empty.getDefaultInstance(), true, status -> null);
  }

  @Override
  void onAnswer(Int32Value status) {
    if (status.getValue() == SERVING) {
      super.onAnswer(status);
    } else {
      tryNext(Failure.unavailable("it is running but cannot grant: it has no ZooKeeper, or is stopping"));
    }
  }
}
