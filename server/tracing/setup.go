// Package tracing exports waits and holds as OpenTelemetry spans.
package tracing

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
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
// A platform may set them for all of its programs, so what it cannot follow is only a warning.
func FromEnvironment(version string, log *zap.Logger) *Tracer {
	if setting("OTEL_SDK_DISABLED") == "true" {
		return nil
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("tracing", zap.Error(err)) }))
	if !wanted() {
		return nil
	}
	// The library would quote a malformed header, which is where a collector's secret is.
	withoutValues := funcr.Options{RenderArgsHook: func([]any) []any { return nil }}
	otel.SetLogger(funcr.New(func(_, problem string) { log.Warn("tracing", zap.String("error", problem)) }, withoutValues))

	ctx := context.Background()
	origin, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "lockbroker"), attribute.String("service.version", version)),
		resource.WithHost(), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		otel.Handle(fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)) // the valid ones stand
	}
	exporter, err := newExporter(ctx)
	if err != nil {
		otel.Handle(err)
		return nil
	}
	// The batcher drops spans when it is full, and so never blocks the loop.
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(origin))
	return &Tracer{provider: provider, tracer: provider.Tracer("lockbroker")}
}

func setting(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }

func wanted() bool {
	var named []string
	for _, exporter := range strings.FieldsFunc(setting("OTEL_TRACES_EXPORTER"), func(r rune) bool { return r == ',' || r == ' ' }) {
		if named = append(named, exporter); exporter != "otlp" && exporter != "none" {
			otel.Handle(fmt.Errorf("OTEL_TRACES_EXPORTER: ignoring %q, which is not otlp or none", exporter))
		}
	}
	hasEndpoint := cmp.Or(setting("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), setting("OTEL_EXPORTER_OTLP_ENDPOINT")) != ""
	return slices.Contains(named, "otlp") || (hasEndpoint && !slices.Contains(named, "none"))
}

func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	for _, name := range []string{"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL"} {
		switch protocol := setting(name); protocol {
		case "":
		case "http/protobuf":
			return otlptracehttp.New(ctx)
		case "grpc":
			return otlptracegrpc.New(ctx)
		default:
			otel.Handle(fmt.Errorf("%s: ignoring %q, which is not http/protobuf or grpc", name, protocol))
		}
	}
	return otlptracehttp.New(ctx)
}

// Close sends the spans that are left.
func (t *Tracer) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), flushPatience)
	defer cancel()
	if err := t.provider.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
}
