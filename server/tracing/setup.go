// Package tracing exports waits and holds as OpenTelemetry spans.
package tracing

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr/funcr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"
)

// flushPatience keeps a dead collector from holding a stopping broker up.
const flushPatience = 2 * time.Second

// Tracer is a lease.Observer.
type Tracer struct {
	provider *sdktrace.TracerProvider
	tracer   trace.Tracer
}

// FromEnvironment follows the standard OTEL_ variables. It returns nil unless they ask for traces.
func FromEnvironment(version string, log *zap.Logger) (*Tracer, error) {
	if wanted, err := wanted(); !wanted {
		return nil, err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("tracing", zap.Error(err)) }))
	// The library would quote a malformed header, which is where a collector's secret is.
	withoutValues := funcr.Options{RenderArgsHook: func([]any) []any { return nil }}
	otel.SetLogger(funcr.New(func(_, problem string) { log.Warn("tracing", zap.String("error", problem)) }, withoutValues))

	ctx := context.Background()
	origin, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "lockbroker"), attribute.String("service.version", version)),
		resource.WithHost(), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	exporter, err := newExporter(ctx)
	if err != nil {
		return nil, err
	}
	// The batcher drops spans when it is full, and so never blocks the loop.
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(origin))
	return &Tracer{provider: provider, tracer: provider.Tracer("lockbroker")}, nil
}

func setting(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }

func wanted() (bool, error) {
	switch exporter := setting("OTEL_TRACES_EXPORTER"); {
	case setting("OTEL_SDK_DISABLED") == "true" || exporter == "none":
		return false, nil
	case exporter == "otlp":
		return true, nil
	case exporter == "":
		return cmp.Or(setting("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), setting("OTEL_EXPORTER_OTLP_ENDPOINT")) != "", nil
	default:
		return false, fmt.Errorf("OTEL_TRACES_EXPORTER: must be otlp or none, and is %q", exporter)
	}
}

func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	switch protocol := cmp.Or(setting("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), setting("OTEL_EXPORTER_OTLP_PROTOCOL")); protocol {
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL: must be http/protobuf or grpc, and is %q", protocol)
	}
}

// Close sends the spans that are left.
func (t *Tracer) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), flushPatience)
	defer cancel()
	if err := t.provider.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
}
