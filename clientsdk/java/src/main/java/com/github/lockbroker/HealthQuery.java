package com.github.lockbroker;

import com.github.lockbroker.transport.Health;
import com.google.protobuf.Empty;
import com.google.protobuf.Int32Value;
import java.util.List;

/** Looks for a broker that can grant. */
final class HealthQuery extends Query<Empty, Int32Value, Void> {
  HealthQuery(Session session) {
    super(session, List.of(), Health.CHECK, Empty.getDefaultInstance(), true, status -> null);
  }

  @Override
  void onAnswer(Int32Value status) {
    if (status.getValue() == Health.SERVING) {
      super.onAnswer(status);
    } else {
      tryNext(Failure.unavailable("it is running but cannot grant: it has no ZooKeeper, or is stopping"));
    }
  }
}
