package gosdk

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/protoadapt"
	"google.golang.org/protobuf/types/known/durationpb"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

const patience = 30 * time.Second

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		harness.Shutdown()
		os.Exit(code)
	}))
}

// fake is a broker that does nothing by itself: the test accepts each call and answers it.
type fake struct {
	t      *testing.T
	addr   string
	server *grpc.Server
	health *health.Server
	calls  chan *call
}

type call struct {
	t      *testing.T
	method string
	stream grpc.ServerStream
	result chan error
}

func startFake(t *testing.T, options ...grpc.ServerOption) *fake {
	return startFakeAt(t, "tcp", "127.0.0.1:0", options...)
}

func startUnixFake(t *testing.T) *fake {
	dir, err := os.MkdirTemp("", "lb") // t.TempDir can be too long for a socket.
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	f := startFakeAt(t, "unix", filepath.Join(dir, "s"))
	f.addr = "unix://" + f.addr
	return f
}

func startFakeAt(t *testing.T, network, target string, options ...grpc.ServerOption) *fake {
	listener, err := net.Listen(network, target)
	must(t, err)
	f := &fake{t: t, addr: listener.Addr().String(), health: health.NewServer(), calls: make(chan *call, 100)}
	f.server = grpc.NewServer(append(options, grpc.UnknownServiceHandler(f.handle))...)
	grpc_health_v1.RegisterHealthServer(f.server, f.health)
	go func() { _ = f.server.Serve(listener) }()
	t.Cleanup(f.server.Stop)
	return f
}

func (f *fake) handle(_ any, stream grpc.ServerStream) error {
	method, _ := grpc.MethodFromServerStream(stream)
	if method == pb.LockService_Multiplex_FullMethodName {
		return harness.Demultiplex(stream, func(channel pb.LockService_AcquireServer) error { return f.offer("Acquire", channel) })
	}
	return f.offer(filepath.Base(method), stream)
}

func (f *fake) offer(method string, stream grpc.ServerStream) error {
	c := &call{t: f.t, method: method, stream: stream, result: make(chan error, 1)}
	f.calls <- c
	select {
	case err := <-c.result:
		return err
	case <-stream.Context().Done():
		return nil
	}
}

// accept waits for a call, and reads its first message into request.
func (f *fake) accept(method string, request proto.Message) *call {
	f.t.Helper()
	c := await(f.t, f.calls)
	if c.method != method {
		f.t.Fatalf("got a call of %s, want %s", c.method, method)
	}
	must(f.t, c.stream.RecvMsg(request))
	return c
}

func (f *fake) acceptAcquire() (*call, *pb.AcquireRequest) {
	f.t.Helper()
	request := &pb.AcquireRequest{}
	return f.accept("Acquire", request), request
}

// hold takes the lock "x" with token 7.
func (f *fake) hold(client *lockbroker.Client, options ...lockbroker.Option) (*lockbroker.Lease, *call, *pb.AcquireRequest) {
	f.t.Helper()
	result := acquire(context.Background(), client, options...)
	c, request := f.acceptAcquire()
	c.grant(request)
	got := await(f.t, result)
	must(f.t, got.err)
	return got.lease, c, request
}

func (c *call) send(message proto.Message) {
	c.t.Helper()
	must(c.t, c.stream.SendMsg(message))
}

func (c *call) reply(message proto.Message) {
	c.t.Helper()
	c.send(message)
	c.result <- nil
}

func (c *call) grant(request *pb.AcquireRequest) {
	c.t.Helper()
	c.send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Granted{Granted: &pb.Granted{
		FencingToken: 7, Ticket: []byte("ticket"), CanDowngrade: request.GetMode() != pb.Mode_MODE_SHARED,
		Promise: &pb.Promise{ValidFor: request.GetTtl()},
	}}})
}

func (c *call) queue(position uint32) {
	c.send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Queued{Queued: &pb.Queued{Position: position}}})
}

func (c *call) lose(reason pb.Reason) {
	c.send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Lost{Lost: &pb.Lost{Reason: reason}}})
}

func (c *call) move() { c.send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Move{}}) }

func (c *call) renew(heartbeat uint64, validFor time.Duration) {
	promise := &pb.Promise{Heartbeat: heartbeat, ValidFor: durationpb.New(validFor)}
	c.send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Renewed{Renewed: promise}})
}

// expect skips messages, which can only be heartbeats, until one is wanted.
func (c *call) expect(wanted func(*pb.AcquireRequest) bool) *pb.AcquireRequest {
	c.t.Helper()
	for {
		message := &pb.AcquireRequest{}
		must(c.t, await(c.t, async(func() error { return c.stream.RecvMsg(message) })))
		if wanted(message) {
			return message
		}
		if !isHeartbeat(message) {
			c.t.Fatalf("unexpected message %v", message)
		}
	}
}

func isHeartbeat(message *pb.AcquireRequest) bool { return message.GetHeartbeat() > 0 }

func (c *call) confirmRelease() {
	c.t.Helper()
	c.expect((*pb.AcquireRequest).GetRelease)
	c.reply(&pb.AcquireResponse{Event: &pb.AcquireResponse_Released{}})
}

// release releases a lease, with the broker's confirmation.
func (c *call) release(lease *lockbroker.Lease) error {
	c.t.Helper()
	result := async(lease.Release)
	c.confirmRelease()
	return await(c.t, result)
}

// fail always uses one status code, as a client must go by the reason.
func (c *call) fail(reason pb.Reason, details ...protoadapt.MessageV1) {
	info := &errdetails.ErrorInfo{Domain: "lockbroker", Reason: reason.String()}
	s, err := status.New(codes.Unknown, "the broker's words").WithDetails(append(details, info)...)
	must(c.t, err)
	c.result <- s.Err()
}

// connect makes a client whose leases, unless a test says otherwise, outlast any slowness.
func connect(t *testing.T, options lockbroker.Options) *lockbroker.Client {
	t.Helper()
	options.TTL, options.Logger = time.Minute, cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	options.IgnoreEnvironment = options.Address != ""
	client, err := lockbroker.New(options)
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func (f *fake) client() *lockbroker.Client { return connect(f.t, lockbroker.Options{Address: f.addr}) }

type acquired struct {
	lease *lockbroker.Lease
	err   error
}

func acquire(ctx context.Context, client *lockbroker.Client, options ...lockbroker.Option) <-chan acquired {
	return async(func() acquired {
		lease, err := client.Acquire(ctx, "x", options...)
		return acquired{lease, err}
	})
}

func async[T any](f func() T) <-chan T {
	result := make(chan T, 1)
	go func() { result <- f() }()
	return result
}

func await[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(patience):
		t.Fatal("timed out")
		panic("unreachable")
	}
}

var must = harness.Must

// wantKind also checks that err is of no other kind.
func wantKind(t *testing.T, err, kind error) lockbroker.Error {
	t.Helper()
	for _, k := range []error{
		lockbroker.ErrBusy, lockbroker.ErrLost, lockbroker.ErrUnavailable, lockbroker.ErrInvalid,
		lockbroker.ErrDenied, lockbroker.ErrMismatch, lockbroker.ErrLimit, lockbroker.ErrInternal,
	} {
		if errors.Is(err, k) != errors.Is(kind, k) {
			t.Fatalf("got %v, want %q", err, kind)
		}
	}
	typed, ok := errors.AsType[*lockbroker.Error](err)
	if !ok {
		t.Fatalf("%v is no *Error", err)
	}
	return *typed
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func wantEqual[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}
