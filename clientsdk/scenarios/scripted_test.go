//go:build scenarios

package scenarios

import (
	"context"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/wire"
	"github.com/lockbroker/lockbroker/test/harness"
)

// scripted is a broker whose every answer the scene gives. It shows what an SDK sends, and brings
// about orders of events that a real broker cannot be made to.
type scripted struct {
	pb.UnimplementedLockServiceServer
	s       *scene
	addr    string
	server  *grpc.Server
	health  *health.Server
	streams chan *stream
	queries chan query
	calls   chan leaseCall
	over    chan struct{}
	revokes atomic.Int32
}

func (s *scene) scripted() *scripted {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	return s.scriptedOn(listener)
}

func (s *scene) scriptedOn(listener net.Listener) *scripted {
	b := &scripted{
		s: s, addr: listener.Addr().String(), server: grpc.NewServer(), health: health.NewServer(),
		streams: make(chan *stream, 100), queries: make(chan query, 100), calls: make(chan leaseCall, 100),
		over: make(chan struct{}),
	}
	grpc_health_v1.RegisterHealthServer(b.server, b.health)
	pb.RegisterLockServiceServer(b.server, b)
	go func() { _ = b.server.Serve(listener) }()
	// It stays to turn away the scene's leases, which would otherwise look for a broker for an hour.
	s.Cleanup(func() { close(b.over) })
	stopAtExit(b.server.Stop)
	return b
}

type stream struct {
	s     *scene
	rpc   pb.LockService_AcquireServer
	first *pb.AcquireRequest
	later chan *pb.AcquireRequest // all but heartbeats
	ended chan error
	// bookmark goes with queued and granted.
	bookmark []byte
	durable  bool

	broker    *scripted
	heartbeat atomic.Uint64
	shortened chan time.Duration
}

func (b *scripted) Multiplex(rpc pb.LockService_MultiplexServer) error {
	return harness.Demultiplex(rpc, b.Acquire)
}

// Acquire leaves heartbeats unanswered, so a scene uses a long ttl unless it wants silence.
func (b *scripted) Acquire(rpc pb.LockService_AcquireServer) error {
	first, err := rpc.Recv()
	if err != nil {
		return err
	}
	st := &stream{
		s: b.s, broker: b, rpc: rpc, first: first,
		later: make(chan *pb.AcquireRequest, 100), ended: make(chan error, 1), shortened: make(chan time.Duration, 100),
	}
	go func() {
		for {
			m, err := rpc.Recv()
			if err != nil {
				return
			}
			if m.GetHeartbeat() == 0 {
				st.later <- m
				continue
			}
			st.heartbeat.Store(m.GetHeartbeat())
			if ttl := m.GetShortenTtl(); ttl != nil {
				st.shortened <- ttl.AsDuration()
			}
		}
	}()
	b.streams <- st
	select {
	case err = <-st.ended:
	case <-b.over:
		err = errOver
	case <-rpc.Context().Done():
	}
	rpc.SetTrailer(trailerOf(err))
	return err
}

// trailerOf repeats an error's details, as a broker does.
func trailerOf(err error) metadata.MD {
	trailer := metadata.MD{}
	for _, detail := range status.Convert(err).Details() {
		switch detail := detail.(type) {
		case *errdetails.ErrorInfo:
			trailer.Set("lockbroker-reason", detail.GetReason())
		case *errdetails.RetryInfo:
			trailer.Set("lockbroker-retry-after-ms", strconv.FormatInt(detail.GetRetryDelay().AsDuration().Milliseconds(), 10))
		}
	}
	return trailer
}

var errOver = wire.Errorf(pb.Reason_REASON_DENIED, "the scene is over")

// overloaded is a refusal with a retry delay.
func overloaded(delay time.Duration) error {
	refusal, _ := wire.Errorf(pb.Reason_REASON_LIMIT_EXCEEDED, "scripted").GRPCStatus().
		WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(delay)})
	return refusal.Err()
}

// query is an Inspect or a Watch. Its answer is nil for an empty state, or overloaded.
type query struct {
	ctx    context.Context
	answer chan error
}

func (b *scripted) query(ctx context.Context) (err error) {
	q := query{ctx, make(chan error, 1)}
	b.queries <- q
	select {
	case err = <-q.answer:
	case <-ctx.Done():
	}
	_ = grpc.SetTrailer(ctx, trailerOf(err))
	return err
}

func (b *scripted) Inspect(ctx context.Context, _ *pb.InspectRequest) (*pb.InspectResponse, error) {
	return &pb.InspectResponse{Lock: &pb.LockState{}}, b.query(ctx)
}

func (b *scripted) Watch(_ *pb.WatchRequest, rpc pb.LockService_WatchServer) error {
	if err := b.query(rpc.Context()); err != nil {
		return err
	}
	_ = rpc.Send(&pb.WatchResponse{Lock: &pb.LockState{}})
	<-rpc.Context().Done()
	return nil
}

func (b *scripted) acceptQuery() query {
	b.s.Helper()
	return receive(b.s, "a query", b.queries)
}

func (b *scripted) Revoke(context.Context, *pb.RevokeRequest) (*pb.RevokeResponse, error) {
	b.revokes.Add(1)
	return nil, context.DeadlineExceeded // as from a proxy: no reason, and the outcome unknown
}

// List has three pages, of which the second is empty.
func (b *scripted) List(_ context.Context, r *pb.ListRequest) (*pb.ListResponse, error) {
	page, _ := strconv.Atoi(r.GetPageToken())
	return []*pb.ListResponse{
		{Locks: []*pb.LockState{{Name: "a"}}, NextPageToken: "1"},
		{NextPageToken: "2"},
		{Locks: []*pb.LockState{{Name: "b"}}},
	}[page], nil
}

func (b *scripted) accept() *stream {
	b.s.Helper()
	return receive(b.s, "a stream", b.streams)
}

func (b *scripted) wasNotAsked() {
	b.s.Helper()
	b.s.require(len(b.streams) == 0, "no further stream is opened")
}

// A token that a double cannot hold.
const bigToken = 1<<62 + 1

func (st *stream) send(r *pb.AcquireResponse) { _ = st.rpc.Send(r) }

func (st *stream) grant(token int64, validFor time.Duration) {
	st.send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Granted{Granted: &pb.Granted{
		FencingToken: token, Ticket: []byte("ticket"), Bookmark: st.bookmark, Durable: st.durable,
		Promise: &pb.Promise{ValidFor: durationpb.New(validFor)},
	}}})
}

func (st *stream) queue() {
	st.send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Queued{Queued: &pb.Queued{Position: 1, Bookmark: st.bookmark}}})
}

func (st *stream) move() {
	st.send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Move{Move: &pb.Move{}}})
}

func (st *stream) end(reason pb.Reason) { st.ended <- wire.Errorf(reason, "scripted") }

func (st *stream) overload(delay time.Duration) { st.ended <- overloaded(delay) }

// renew answers the latest heartbeat, and promises nothing.
func (st *stream) renew(progressing bool) {
	promise := &pb.Promise{Heartbeat: st.heartbeat.Load(), Progressing: progressing}
	st.send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Renewed{Renewed: promise}})
}

func (st *stream) confirmRelease() {
	st.send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Released{}})
	st.ended <- nil
}

func (st *stream) awaitRelease() {
	st.s.Helper()
	m := receive(st.s, "a release", st.later)
	st.s.require(m.GetRelease(), "the next message is a release", m)
}
