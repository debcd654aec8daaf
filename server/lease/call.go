package lease

import (
	"context"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/wire"
)

// This file has the calls that take and give up a lease with no stream.

// Call takes an AcquireLease call in place of a first message. The stream ends after answer, or with
// a failure.
func (s *Stream) Call(m *pb.AcquireLeaseRequest, answer func(*pb.AcquireLeaseResponse)) {
	spec, err := wire.LeaseRequest(m)
	if s.several, s.answer = len(m.GetNames()) > 0, answer; s.accept(&spec, err) {
		s.acquire(spec)
	}
}

func (s *Stream) answerCall(grant lockengine.Grant) {
	now, asked := s.m.loop.Now(), s.pulse.heardAt
	span := s.request.Promise(now, s.ttl) - asked
	span -= lockengine.DriftMargin(span)
	waited := min(now-asked, span)
	response := &pb.AcquireLeaseResponse{
		Lease: grant.Handle.String(), FencingToken: grant.Tokens[0], Waited: durationpb.New(waited), ValidFor: durationpb.New(span - waited),
	}
	if s.several {
		response.FencingTokens = grant.Tokens
	}
	s.answer(response)
	s.end(nil)
}

// Release gives up the lease of a handle, and reports whether it was still held.
func (m *Manager) Release(ctx context.Context, handle layout.Handle, identity string, done func(bool, *lockengine.Error)) {
	m.engine.Release(handle, identity, func(hold *lockengine.Hold, err *lockengine.Error) {
		if hold != nil {
			a := accountOf(ctx, hold, Released)
			a.Names, a.Identity = handle.Names, identity
			m.holdEnded(a)
		}
		done(hold != nil, err)
	})
}
