package server

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/access"
	"github.com/lockbroker/lockbroker/server/wire"
)

// frameLife is how long an encoded state serves, as it has its contenders' ages in it.
const frameLife = 100 * time.Millisecond

// Watch implements LockService.
func (s *Server) Watch(m *pb.WatchRequest, stream pb.LockService_WatchServer) error {
	return s.follow(stream.Context(), m.GetName(), func(f *frame) error { return stream.SendMsg(f.encoded()) })
}

// FollowLeader implements LockService.
func (s *Server) FollowLeader(m *pb.FollowLeaderRequest, stream pb.LockService_FollowLeaderServer) error {
	told := int64(-1)
	return s.follow(stream.Context(), m.GetName(), func(f *frame) error {
		state := f.state
		if state.HolderCount > 0 && state.Kind.Class != layout.Election {
			return wire.Errorf(pb.Reason_REASON_KIND_MISMATCH, "%q is in use, but not as an election", state.Name)
		}
		response := &pb.FollowLeaderResponse{}
		if len(state.Holders) > 0 && !state.Holders[0].Revoked {
			response.Leader = wire.Contender(state.Holders[0])
		}
		if token := response.GetLeader().GetFencingToken(); token != told {
			told = token
			return stream.Send(response)
		}
		return nil
	})
}

// frame is a state, and the bytes of it that all of its name's streams share.
type frame struct {
	state   *lockengine.State
	encoded func() encoded
}

// latestFrames has the frames that are new enough to be shared, by state. It belongs to the loop.
type latestFrames map[*lockengine.State]*frame

func (s *Server) frameOf(state *lockengine.State) *frame {
	if s.frames[state] == nil {
		s.frames[state] = &frame{state: state, encoded: sync.OnceValue(func() encoded {
			data, _ := proto.Marshal(&pb.WatchResponse{Lock: wire.LockState(state)}) // its text is valid UTF-8
			return data
		})}
		s.loop.After(frameLife, func() { delete(s.frames, state) })
	}
	return s.frames[state]
}

// observer keeps only a name's latest state for its stream.
type observer struct {
	*outbox[*frame]
	s *Server
}

func (o observer) Changed(state *lockengine.State) { o.Send(o.s.frameOf(state)) }
func (o observer) Ended(err *lockengine.Error)     { o.End(wire.FromEngine(err)) }

func (s *Server) follow(ctx context.Context, name string, send func(*frame) error) error {
	caller := access.CallerOf(ctx)
	if denial := s.authorize(caller, access.Read, name); denial != nil {
		return denial
	}
	done, err := s.gate.Watch(tenantOf(ctx))
	if err != nil {
		return wire.Errorf(pb.Reason_REASON_LIMIT_EXCEEDED, "this client has %d watches (--max-watches-per-client)", s.config.MaxWatches)
	}
	defer done()
	o := observer{newOutbox(func(_, _ *frame) bool { return true }), s}
	var stop func()
	var refusal *lockengine.Error
	conn := connectionOf(ctx)
	s.inTurn(conn, func() { stop, refusal = s.engine.Watch(name, o) })
	if refusal != nil {
		return wire.FromEngine(refusal)
	}
	defer s.inTurn(conn, stop)
	_, err = o.pump(ctx, func(f *frame) error {
		if caller.Lapsed() != nil {
			return errTokenLapsed
		}
		if denial := s.authorize(caller, access.Read, name); denial != nil { // the rules may have changed
			return denial
		}
		return send(f)
	})
	return err
}

// encoded is a message that gRPC is to send as it is, without a copy.
type encoded []byte

type sharingCodec struct{ encoding.CodecV2 }

func (c sharingCodec) Marshal(message any) (mem.BufferSlice, error) {
	if data, ok := message.(encoded); ok {
		return mem.BufferSlice{mem.SliceBuffer(data)}, nil
	}
	return c.CodecV2.Marshal(message)
}
