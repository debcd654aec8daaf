/** W3C trace context, under the names of its headers. */
export interface TraceContext {
  traceparent: string;
  tracestate: string;
}

// Every copy and version of @opentelemetry/api meets at these symbols, so nothing needs to be imported.
const API = Symbol.for("opentelemetry.js.api.1");
const SPAN = Symbol.for("OpenTelemetry Context Key SPAN");

interface Span {
  spanContext(): { traceId: string; spanId: string; traceFlags: number; traceState?: { serialize(): string } };
}

interface Globals {
  [API]?: { context?: { active(): { getValue(key: symbol): Span | undefined } } };
}

// The W3C's least limit. It keeps a batch of requests within what a broker takes.
const MAX_TRACESTATE = 512;

/** The caller's active span, if the application uses OpenTelemetry. */
export function currentTrace(): TraceContext | undefined {
  const span = (globalThis as Globals)[API]?.context?.active().getValue(SPAN)?.spanContext();
  if (!span) return undefined;
  const traceparent = `00-${span.traceId}-${span.spanId}-0${span.traceFlags & 1}`.toLowerCase();
  if (!/^00-(?!0+-)[\da-f]{32}-(?!0+-)[\da-f]{16}-0.$/.test(traceparent)) return undefined;
  const state = span.traceState?.serialize() ?? "";
  return { traceparent, tracestate: state.length <= MAX_TRACESTATE && /^[ -~]*$/.test(state) ? state : "" };
}
