"""The caller's W3C trace context, if the application has loaded OpenTelemetry."""

import sys

from lockbroker._grpc.call import Headers


def current() -> Headers:
    current_span = getattr(sys.modules.get("opentelemetry.trace"), "get_current_span", None)
    if not current_span or not (span := current_span().get_span_context()).is_valid:
        return ()
    parent = ("traceparent", f"00-{span.trace_id:032x}-{span.span_id:016x}-{span.trace_flags:02x}")
    state = span.trace_state.to_header() if span.trace_state else ""
    return (parent, ("tracestate", state)) if state else (parent,)
