//go:build scenarios

package scenarios

import (
	"context"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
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
	streams chan *stream
	revokes atomic.Int32
}

func (s *scene) scripted() *scripted {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	return s.scriptedOn(listener)
}

func (s *scene) scriptedOn(listener net.Listener) *scripted {
	b := &scripted{s: s, addr: listener.Addr().String(), server: grpc.NewServer(), streams: make(chan *stream, 100)}
	pb.RegisterLockServiceServer(b.server, b)
	go func() { _ = b.server.Serve(listener) }()
	s.Cleanup(b.server.Stop)
	return b
}

type stream struct {
	s     *scene
	rpc   pb.LockService_AcquireServer
	first *pb.AcquireRequest
	later chan *pb.AcquireRequest // all but heartbeats
	ended chan error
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
	st := &stream{s: b.s, rpc: rpc, first: first, later: make(chan *pb.AcquireRequest, 100), ended: make(chan error, 1)}
	go func() {
		for {
			m, err := rpc.Recv()
			if err != nil {
				return
			}
			if m.GetHeartbeat() == 0 {
				st.later <- m
			}
		}
	}()
	b.streams <- st
	select {
	case err = <-st.ended:
	case <-rpc.Context().Done():
	}
	if failure, ok := err.(*wire.Error); ok { //nolint:errorlint // end wraps nothing
		rpc.SetTrailer(failure.Trailer())
	}
	return err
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
		FencingToken: token, Ticket: []byte("ticket"), Promise: &pb.Promise{ValidFor: durationpb.New(validFor)},
	}}})
}

func (st *stream) queue() {
	st.send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Queued{Queued: &pb.Queued{Position: 1}}})
}

func (st *stream) move() {
	st.send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Move{Move: &pb.Move{}}})
}

func (st *stream) end(reason pb.Reason) { st.ended <- wire.Errorf(reason, "scripted") }

func (st *stream) awaitRelease() {
	st.s.Helper()
	m := receive(st.s, "a release", st.later)
	st.s.require(m.GetRelease(), "the next message is a release", m)
}
