package lockbroker

import (
	"context"
	"strings"

	"google.golang.org/grpc/metadata"
)

// maxTraceField is the most that W3C Trace Context asks anyone to pass on.
const maxTraceField = 512

// traceContext is a caller's W3C trace context. It is zero if there is none.
type traceContext struct{ parent, state string }

// traceOf leaves out what gRPC could not carry, as that would break the call.
func (c *Client) traceOf(ctx context.Context) (trace traceContext) {
	if c.injectTrace == nil {
		return trace
	}
	headers := map[string]string{}
	c.injectTrace(ctx, headers)
	field := func(name string) string {
		if value := headers[name]; len(value) <= maxTraceField && fitsHeader(value) {
			return value
		}
		return ""
	}
	if trace.parent = field("traceparent"); trace.parent != "" {
		trace.state = field("tracestate")
	}
	return trace
}

// asHeaders adds the trace context to a call's metadata, unless the caller has put one there.
func (t traceContext) asHeaders(ctx context.Context) context.Context {
	if t.parent == "" {
		return ctx
	}
	if headers, _ := metadata.FromOutgoingContext(ctx); len(headers.Get("traceparent")) > 0 {
		return ctx
	}
	if t.state != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "tracestate", t.state)
	}
	return metadata.AppendToOutgoingContext(ctx, "traceparent", t.parent)
}

func fitsHeader(value string) bool {
	return !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' })
}
