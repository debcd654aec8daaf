package com.github.lockbroker.transport;

import io.grpc.Metadata;
import io.opentelemetry.api.trace.propagation.W3CTraceContextPropagator;
import io.opentelemetry.context.Context;
import java.util.HashMap;
import java.util.Map;

/** A caller's W3C trace context. Its parts are empty if there is none. */
public record Trace(String parent, String state) {
  static final Trace NONE = new Trace("", "");

  private static final String PARENT = "traceparent";
  private static final String STATE = "tracestate";
  private static final boolean HAS_OPEN_TELEMETRY = hasOpenTelemetry();

  /** Returns this thread's, from OpenTelemetry if the application has it. */
  public static Trace current() {
    return HAS_OPEN_TELEMETRY ? OpenTelemetry.current() : NONE;
  }

  Metadata addTo(Metadata headers) {
    Map.of(PARENT, parent, STATE, state).forEach((name, value) -> {
      if (!value.isEmpty()) {
        headers.put(Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER), value);
      }
    });
    return headers;
  }

  private static boolean hasOpenTelemetry() {
    try {
      Class.forName("io.opentelemetry.api.trace.propagation.W3CTraceContextPropagator");
      return true;
    } catch (ClassNotFoundException | LinkageError absent) {
      return false;
    }
  }

  /** A class of its own, which is loaded only if it can be. */
  private static final class OpenTelemetry {
    static Trace current() {
      Map<String, String> fields = new HashMap<>();
      W3CTraceContextPropagator.getInstance().inject(Context.current(), fields, Map::put);
      return new Trace(fields.getOrDefault(PARENT, ""), fields.getOrDefault(STATE, ""));
    }
  }
}
