// Package system tests brokers through the bare API, against real ZooKeeper and without faults.
package system

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type request = pb.AcquireRequest

const sessionTimeout = time.Minute

var (
	try = durationpb.New(0)
	// longTTL is the longest that a session serves, and durableTTL needs none.
	longTTL, durableTTL = durationpb.New(sessionTimeout / 2), durationpb.New(5 * time.Minute)
	policies            = []pb.Policy{pb.Policy_POLICY_FAIR, pb.Policy_POLICY_UNFAIR}
)

// cluster is two brokers on one root.
type cluster struct {
	zookeeper *harness.ZooKeeper
	root      string
	brokers   [2]*harness.Broker
	a, b      pb.LockServiceClient
}

func startCluster(t *testing.T, flags ...string) *cluster {
	t.Helper()
	return startClusterOn(t, harness.SharedZooKeeper(t), flags...)
}

func startClusterOn(t *testing.T, zookeeper *harness.ZooKeeper, flags ...string) *cluster {
	t.Helper()
	c := &cluster{zookeeper: zookeeper, root: harness.UniqueRoot(t)}
	for i := range c.brokers {
		c.brokers[i] = harness.StartServe(t, zookeeper.Addr(), c.root, flags...)
	}
	c.a, c.b = dial(t, c.brokers[0].Addr()), dial(t, c.brokers[1].Addr())
	return c
}

func (c *cluster) either(i int) pb.LockServiceClient {
	if i%2 == 0 {
		return c.a
	}
	return c.b
}

// lockZnodes lists all that is inside the buckets, and any open question.
func (c *cluster) lockZnodes(t *testing.T, conn *zk.Conn) (found []string) {
	t.Helper()
	for _, path := range harness.Znodes(t, conn, c.root) {
		if below := strings.TrimPrefix(path, c.root+"/"); strings.Contains(below, "/") && !strings.HasPrefix(below, "sessions/") {
			found = append(found, path)
		}
	}
	return found
}

func (c *cluster) awaitNoLitter(t *testing.T) {
	t.Helper()
	conn := c.zookeeper.Connect(t)
	harness.EventuallyEqual(t, "every lock znode to go", "", func() string { return strings.Join(c.lockZnodes(t, conn), " ") })
	harness.EventuallyEqual(t, "every lock watch to go", "", func() string { return strings.Join(c.lockWatches(t), " ") })
}

func (c *cluster) lockWatches(t *testing.T) (found []string) {
	t.Helper()
	for _, path := range c.zookeeper.Watches(t, c.root) {
		if !strings.HasPrefix(path, c.root+"/sessions/") {
			found = append(found, path)
		}
	}
	return found
}

func dial(t *testing.T, addr string, options ...grpc.DialOption) pb.LockServiceClient {
	t.Helper()
	conn, err := grpc.NewClient(addr, append(options, grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return pb.NewLockServiceClient(conn)
}

var must = harness.Must

// call is one Acquire stream.
type call struct {
	t      *testing.T
	stream pb.LockService_AcquireClient
	cancel context.CancelFunc
	events chan *pb.AcquireResponse
	// err is the stream's status, once events is closed.
	err error
}

func open(t *testing.T, client pb.LockServiceClient, messages ...*request) *call {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	stream, err := client.Acquire(ctx)
	must(t, err)
	c := &call{t: t, stream: stream, cancel: cancel, events: make(chan *pb.AcquireResponse, 256)}
	go func() {
		defer close(c.events)
		for {
			event, err := stream.Recv()
			if err != nil {
				c.err = err
				return
			}
			select {
			case c.events <- event:
			case <-ctx.Done():
			}
		}
	}()
	for _, m := range messages {
		c.send(m)
	}
	return c
}

func hold(t *testing.T, client pb.LockServiceClient, m *request) (*call, int64) {
	t.Helper()
	c := open(t, client, m)
	return c, c.granted().GetFencingToken()
}

func queue(t *testing.T, client pb.LockServiceClient, m *request, position uint32) *call {
	t.Helper()
	return open(t, client, m).queued(position)
}

func (c *call) send(m *request) {
	c.t.Helper()
	if err := c.stream.Send(m); err != nil && !errors.Is(err, io.EOF) {
		c.t.Fatal(err)
	}
}

// next returns the next event that is wanted, or nil at the end. Only positions and renewals may
// come in between.
func (c *call) next(what string, wanted func(*pb.AcquireResponse) bool) *pb.AcquireResponse {
	c.t.Helper()
	patience := time.After(harness.Patience)
	for {
		select {
		case event, more := <-c.events:
			if !more && what != "the end" {
				c.t.Fatalf("waiting for %s, the stream ended: %v", what, c.err)
			}
			if !more || wanted(event) {
				return event
			}
			if event.GetQueued() == nil && event.GetRenewed() == nil {
				c.t.Fatalf("waiting for %s, got %v", what, event)
			}
		case <-patience:
			c.t.Fatalf("timed out waiting for %s", what)
		}
	}
}

func (c *call) queued(position uint32) *call {
	c.t.Helper()
	c.next("a position", func(e *pb.AcquireResponse) bool {
		return e.GetQueued() != nil && e.GetQueued().GetPosition() == position
	})
	return c
}

func (c *call) granted() *pb.Granted {
	c.t.Helper()
	return c.next("the grant", func(e *pb.AcquireResponse) bool { return e.GetGranted() != nil }).GetGranted()
}

func (c *call) lost(reason pb.Reason) {
	c.t.Helper()
	lost := c.next("the loss", func(e *pb.AcquireResponse) bool { return e.GetLost() != nil }).GetLost()
	harness.Equal(c.t, "the reason", lost.GetReason(), reason)
}

func (c *call) end() error {
	c.t.Helper()
	c.next("the end", func(*pb.AcquireResponse) bool { return false })
	return c.err
}

func (c *call) release() {
	c.t.Helper()
	c.send(&request{Release: true})
	c.next("released", func(e *pb.AcquireResponse) bool { return e.GetReleased() != nil })
	harness.Equal(c.t, "the status", c.end(), io.EOF)
}

func (c *call) fails(code codes.Code, reason pb.Reason) *status.Status {
	c.t.Helper()
	s := expectStatus(c.t, c.end(), code, reason)
	harness.Equal(c.t, "the trailer", strings.Join(c.stream.Trailer().Get("lockbroker-reason"), ","), reason.String())
	return s
}

func (c *call) busy() *status.Status {
	c.t.Helper()
	return c.fails(codes.Aborted, pb.Reason_REASON_BUSY)
}

func expectStatus(t *testing.T, err error, code codes.Code, reason pb.Reason) *status.Status {
	t.Helper()
	s := status.Convert(err)
	for _, detail := range s.Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok && s.Code() == code && info.GetReason() == reason.String() {
			return s
		}
	}
	t.Fatalf("got %v with %v, want %v with %v", err, s.Details(), code, reason)
	return nil
}

// stillWaiting gives a wrong grant a moment to show.
func stillWaiting(calls ...*call) {
	time.Sleep(100 * time.Millisecond)
	for _, c := range calls {
		c.t.Helper()
		if c.pollGrant() != nil {
			c.t.Fatal("a waiter was granted out of turn")
		}
	}
}

// pollGrant returns the grant if it has arrived.
func (c *call) pollGrant() *pb.Granted {
	c.t.Helper()
	for {
		select {
		case event, more := <-c.events:
			if !more {
				c.t.Fatalf("a waiter's stream ended: %v", c.err)
			}
			if event.GetGranted() != nil {
				return event.GetGranted()
			}
		default:
			return nil
		}
	}
}

func inspect(t *testing.T, client pb.LockServiceClient, name string) *pb.LockState {
	t.Helper()
	response, err := client.Inspect(t.Context(), &pb.InspectRequest{Name: name})
	must(t, err)
	return response.GetLock()
}

func rising(t *testing.T, tokens ...int64) {
	t.Helper()
	for i := 1; i < len(tokens); i++ {
		if tokens[i] <= tokens[i-1] {
			t.Fatalf("tokens do not rise: %v", tokens)
		}
	}
}
