package tracing

import (
	"cmp"
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/metadata"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/lease"
)

// Resumed implements lease.Observer. The resumed stream's own spans say so.
func (*Tracer) Resumed(bool) {}

// WaitEnded implements lease.Observer.
func (t *Tracer) WaitEnded(a lease.Account) {
	switch a.Outcome {
	case lease.Granted, lease.Cancelled, lease.Interrupted, lease.OutcomeOf(pb.Reason_REASON_BUSY):
		t.record("lockbroker.wait", a, "")
	default:
		t.record("lockbroker.wait", a, a.Outcome)
	}
}

// HoldEnded implements lease.Observer.
func (t *Tracer) HoldEnded(a lease.Account) {
	var failure lease.Outcome
	if a.Outcome == lease.Lost {
		failure = lease.OutcomeOf(a.Loss)
	}
	t.record("lockbroker.hold", a, failure)
}

// record makes a span after the fact, so that a lock takes no more memory while it is held.
func (t *Tracer) record(name string, a lease.Account, failure lease.Outcome) {
	end := time.Now().Add(-a.Ago)
	_, span := t.tracer.Start(callersTrace(a.Context), name,
		trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(end.Add(-a.Duration)))
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(
		attribute.StringSlice("lockbroker.names", a.Names),
		attribute.String("lockbroker.owner", a.Owner),
		attribute.String("lockbroker.outcome", string(a.Outcome)),
		attribute.Bool("lockbroker.resumed", a.Resumed),
	)
	if a.Token != 0 {
		span.SetAttributes(attribute.Int64("lockbroker.fencing_token", a.Token))
	}
	if a.Identity != "" {
		span.SetAttributes(attribute.String("lockbroker.identity", a.Identity))
	}
	if failure != "" {
		span.SetStatus(codes.Error, string(failure))
	}
	span.End(trace.WithTimestamp(end))
}

// WithTrace makes a W3C trace context the parent of a stream's spans, unless it is malformed.
func WithTrace(stream context.Context, traceparent, tracestate string) context.Context {
	return propagation.TraceContext{}.Extract(stream, propagation.MapCarrier{"traceparent": traceparent, "tracestate": tracestate})
}

func callersTrace(stream context.Context) context.Context {
	if trace.SpanContextFromContext(stream).IsValid() {
		return stream
	}
	header := func(name string) string { return cmp.Or(metadata.ValueFromIncomingContext(stream, name)...) }
	return WithTrace(stream, header("traceparent"), header("tracestate"))
}
