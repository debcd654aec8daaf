package admin

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

// These tests set the environment, and so do not run in parallel.

const traceID, parentID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"

// collector receives OTLP.
type collector struct {
	collectorpb.UnimplementedTraceServiceServer
	mu      sync.Mutex
	service string
	spans   []*tracepb.Span
}

func startCollector(t *testing.T, protocol string) *collector {
	c := &collector{}
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
	if protocol == "grpc" {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		server := grpc.NewServer()
		collectorpb.RegisterTraceServiceServer(server, c)
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(server.Stop)
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+listener.Addr().String())
		return c
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var export collectorpb.ExportTraceServiceRequest
		if r.URL.Path != "/v1/traces" || proto.Unmarshal(body, &export) != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		_, _ = c.Export(r.Context(), &export)
	}))
	t.Cleanup(server.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL)
	return c
}

func (c *collector) Export(_ context.Context, m *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range m.GetResourceSpans() {
		c.service = attribute(resource.GetResource().GetAttributes(), "service.name").GetStringValue()
		for _, scope := range resource.GetScopeSpans() {
			c.spans = append(c.spans, scope.GetSpans()...)
		}
	}
	return &collectorpb.ExportTraceServiceResponse{}, nil
}

// after stops the broker, which sends what it has left.
func (c *collector) after(b *broker) (service string, spans []*tracepb.Span) {
	_, err := b.Terminate()
	must(b.t, err)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.service, slices.Clone(c.spans)
}

func attribute(all []*commonpb.KeyValue, key string) *commonpb.AnyValue {
	for _, a := range all {
		if a.GetKey() == key {
			return a.GetValue()
		}
	}
	return nil
}

func traced(t *testing.T, flags string) context.Context {
	return metadata.AppendToOutgoingContext(t.Context(), "traceparent", "00-"+traceID+"-"+parentID+"-"+flags)
}

func TestSpansOfWaitAndHold(t *testing.T) {
	for _, protocol := range []string{"", "grpc"} {
		t.Run("protocol="+protocol, func(t *testing.T) {
			c := startCollector(t, protocol)
			t.Setenv("OTEL_SERVICE_NAME", "locks")
			b := startDev(t)
			const pause = 50 * time.Millisecond
			unsampled := b.openIn(traced(t, "00"), &request{Name: "x", Owner: "unsampled"}).granted()
			child := b.openIn(traced(t, "01"), &request{Name: "x", Owner: "child"}).queued()
			time.Sleep(pause)
			unsampled.release()
			child.granted()
			time.Sleep(pause)
			child.release()
			root := b.openIn(traced(t, "malformed"), &request{Name: "y", Owner: "root"}).granted()
			_, err := b.api.Revoke(t.Context(), &pb.RevokeRequest{Name: "y"})
			must(t, err)
			root.lost()

			service, spans := c.after(b)
			harness.Equal(t, "the service", service, "locks")
			var got []string
			for _, s := range spans {
				of := func(key string) *commonpb.AnyValue { return attribute(s.GetAttributes(), "lockbroker."+key) }
				got = append(got, fmt.Sprintf("%s %s %s %s token=%d parent=%x error=%s", s.GetName(),
					of("names").GetArrayValue().GetValues()[0].GetStringValue(), of("owner").GetStringValue(), of("outcome").GetStringValue(),
					of("fencing_token").GetIntValue(), s.GetParentSpanId(), s.GetStatus().GetMessage()))
			}
			harness.Equal(t, "the spans", strings.Join(got, "\n"), fmt.Sprintf(`lockbroker.wait x child granted token=%[1]d parent=%[3]s error=
lockbroker.hold x child released token=%[1]d parent=%[3]s error=
lockbroker.wait y root granted token=%[2]d parent= error=
lockbroker.hold y root lost token=%[2]d parent= error=revoked`, child.grant.GetFencingToken(), root.grant.GetFencingToken(), parentID))
			for _, s := range spans[:2] {
				harness.Equal(t, "the trace", hex.EncodeToString(s.GetTraceId()), traceID)
				if took := time.Duration(s.GetEndTimeUnixNano() - s.GetStartTimeUnixNano()); took < pause || took > harness.Patience {
					t.Errorf("%s took %v, with a pause of %v", s.GetName(), took, pause)
				}
			}
		})
	}
}

func TestEachChannelIsInItsCallersTrace(t *testing.T) {
	c := startCollector(t, "")
	b := startDev(t)
	call, err := b.api.Multiplex(traced(t, "01"))
	must(t, err)
	const first, second = "11111111111111111111111111111111", "22222222222222222222222222222222"
	channels := []*pb.ChannelRequest{
		{Channel: 1, Message: &request{Name: "first"}, Traceparent: "00-" + first + "-" + parentID + "-01", Tracestate: "vendor=1"},
		{Channel: 2, Message: &request{Name: "second"}, Traceparent: "00-" + second + "-" + parentID + "-01"},
		{Channel: 3, Message: &request{Name: "unsampled"}, Traceparent: "00-" + second + "-" + parentID + "-00"},
		{Channel: 4, Message: &request{Name: "plain"}},
	}
	for _, channel := range channels {
		for _, m := range []*pb.ChannelRequest{channel, {Channel: channel.GetChannel(), Message: &request{Release: true}}} {
			must(t, call.Send(&pb.MultiplexRequest{Requests: []*pb.ChannelRequest{m}}))
			_, err := call.Recv()
			must(t, err)
		}
	}
	_, spans := c.after(b)
	var got []string
	for _, s := range spans {
		name := attribute(s.GetAttributes(), "lockbroker.names").GetArrayValue().GetValues()[0].GetStringValue()
		got = append(got, fmt.Sprintf("%s %x %s", name, s.GetTraceId(), s.GetTraceState()))
	}
	harness.Equal(t, "the number of spans", len(got), 6)
	harness.Equal(t, "their traces", strings.Join(slices.Compact(got), "|"), "first "+first+" vendor=1|second "+second+" |plain "+traceID+" ")
}

func TestTracingCanBeTurnedOff(t *testing.T) {
	for name, value := range map[string]string{"OTEL_SDK_DISABLED": "TRUE", "OTEL_TRACES_EXPORTER": "none", "OTEL_TRACES_SAMPLER": "always_off"} {
		t.Run(name, func(t *testing.T) {
			c := startCollector(t, "")
			t.Setenv(name, value)
			b := startDev(t)
			b.open(&request{Name: "x"}).granted().release()
			_, spans := c.after(b)
			harness.Equal(t, "the number of spans", len(spans), 0)
		})
	}
}

func TestUnknownTracingSettingsAreWarnedOfAndIgnored(t *testing.T) {
	for _, setting := range []string{
		"OTEL_TRACES_EXPORTER=otlp,console", "OTEL_TRACES_EXPORTER=Console, OTLP,", "OTEL_TRACES_EXPORTER=zipkin",
		"OTEL_EXPORTER_OTLP_PROTOCOL=http/json", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=thrift",
		"OTEL_RESOURCE_ATTRIBUTES=service.name=lockbroker,", "OTEL_TRACES_SAMPLER=xray",
	} {
		t.Run(setting, func(t *testing.T) {
			c := startCollector(t, "")
			name, value, _ := strings.Cut(setting, "=")
			t.Setenv(name, value)
			b := startDev(t)
			b.open(&request{Name: "x"}).granted().release()
			service, spans := c.after(b)
			harness.Equal(t, "the service", service, "lockbroker")
			harness.Equal(t, "the number of spans", len(spans), 2)
			harness.Equal(t, "a warning", strings.Contains(b.Stderr(), "warn\ttracing"), true)
		})
	}
}

func TestBrokenTracingIsLoggedWithoutItsSecret(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+harness.FreeAddr())
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "authorization: Bearer SECRET")
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "1")
	b := startDev(t)
	b.open(&request{Name: "x"}).granted().release()
	harness.Eventually(t, "a complaint", func() bool { return strings.Contains(b.Stderr(), "connection refused") })
	b.open(&request{Name: "x"}).granted().release()
	harness.Equal(t, "a complaint about the header", strings.Contains(b.Stderr(), "parse headers"), true)
	harness.Equal(t, "the secret in the log", strings.Contains(b.Stderr(), "SECRET"), false)
}
