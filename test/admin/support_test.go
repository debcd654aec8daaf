// Package admin tests what an operator sees of a broker: probes, metrics, logs, traces and the status page.
package admin

import (
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type request = pb.AcquireRequest

// longTTL is the longest that the brokers' sessions serve.
var longTTL = durationpb.New(30 * time.Second)

var must = harness.Must

// broker has an admin listener. api and url suit one without TLS.
type broker struct {
	*harness.Broker
	t          *testing.T
	api        pb.LockServiceClient
	admin, url string
}

var adminLine = regexp.MustCompile(`(?m)^admin on (.+)$`)

// launch does not wait for the broker to be ready.
func launch(t *testing.T, command string, flags ...string) *broker {
	t.Helper()
	b := &broker{t: t, Broker: harness.StartBroker(t, append([]string{command, "--admin-listen", "127.0.0.1:0"}, flags...)...)}
	b.admin = adminLine.FindStringSubmatch(b.Stdout())[1]
	b.url = "http://" + b.admin
	conn, err := grpc.NewClient(b.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	b.api = pb.NewLockServiceClient(conn)
	return b
}

func startDev(t *testing.T, flags ...string) *broker {
	t.Helper()
	b := launch(t, "dev", flags...)
	must(t, b.AwaitServing())
	return b
}

func startServe(t *testing.T, zookeeper, root string, flags ...string) *broker {
	t.Helper()
	b := launch(t, "serve", append([]string{"--zookeeper", zookeeper, "--root", root, "--session-timeout", "60s"}, flags...)...)
	must(t, b.AwaitServing())
	return b
}

type reply struct {
	status int
	header http.Header
	body   string
}

func fetch(client *http.Client, method, url string, prepare ...func(*http.Request)) (reply, error) {
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return reply{}, err
	}
	for _, change := range prepare {
		change(r)
	}
	response, err := client.Do(r)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(body)}, err
}

func (b *broker) get(path string, prepare ...func(*http.Request)) reply {
	b.t.Helper()
	r, err := fetch(http.DefaultClient, http.MethodGet, b.url+path, prepare...)
	must(b.t, err)
	return r
}

func bearer(token string) func(*http.Request) {
	return func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+token) }
}

// scrape returns each series' value, by its name and labels as they are printed.
func (b *broker) scrape() map[string]float64 {
	b.t.Helper()
	r := b.get("/metrics")
	harness.Equal(b.t, "the status of /metrics", r.status, http.StatusOK)
	values := map[string]float64{}
	for line := range strings.Lines(r.body) {
		if split := strings.LastIndex(line, " "); !strings.HasPrefix(line, "#") {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[split:]), 64)
			must(b.t, err)
			values[line[:split]] = value
		}
	}
	return values
}

func (b *broker) metric(series string) float64 {
	b.t.Helper()
	value, exported := b.scrape()["lockbroker_"+series]
	harness.Equal(b.t, "the presence of "+series, exported, true)
	return value
}

// shows waits for each series, named without "lockbroker_", to have its value.
func (b *broker) shows(want map[string]float64) {
	b.t.Helper()
	for series, value := range want {
		harness.EventuallyEqual(b.t, series, value, func() float64 { return b.metric(series) })
	}
}

// call is one Acquire stream.
type call struct {
	t       *testing.T
	request *request
	stream  pb.LockService_AcquireClient
	cancel  context.CancelFunc
	grant   *pb.Granted
}

func (b *broker) open(m *request) *call { return b.openIn(b.t.Context(), m) }

func (b *broker) openIn(ctx context.Context, m *request) *call {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	stream, err := b.api.Acquire(ctx)
	must(b.t, err)
	must(b.t, stream.Send(m))
	return &call{t: b.t, request: m, stream: stream, cancel: cancel}
}

func (c *call) until(wanted func(*pb.AcquireResponse) bool) *call {
	c.t.Helper()
	for {
		event, err := c.stream.Recv()
		must(c.t, err)
		if event.GetGranted() != nil {
			c.grant = event.GetGranted()
		}
		if wanted(event) {
			return c
		}
	}
}

func (c *call) granted() *call {
	c.t.Helper()
	return c.until(func(e *pb.AcquireResponse) bool { return e.GetGranted() != nil })
}

func (c *call) queued() *call {
	c.t.Helper()
	return c.until(func(e *pb.AcquireResponse) bool { return e.GetQueued() != nil })
}

func (c *call) lost() *call {
	c.t.Helper()
	return c.until(func(e *pb.AcquireResponse) bool { return e.GetLost() != nil })
}

func (c *call) end() {
	for {
		if _, err := c.stream.Recv(); err != nil {
			return
		}
	}
}

func (c *call) release() {
	c.t.Helper()
	must(c.t, c.stream.Send(&request{Release: true}))
	c.end()
}

func resumable(m *request) *request {
	m.LeaseId = []byte(rand.Text())
	if m.Ttl == nil {
		m.Ttl = longTTL
	}
	return m
}

// resumeOn continues the call on a new stream, and leaves the old one open.
func (c *call) resumeOn(b *broker) *call {
	m := proto.CloneOf(c.request)
	m.Resume = &pb.Resume{Attempt: m.GetResume().GetAttempt() + 1}
	if c.grant != nil {
		m.Resume.Ticket, m.Resume.Remaining = c.grant.GetTicket(), durationpb.New(time.Millisecond)
	}
	return b.open(m)
}
