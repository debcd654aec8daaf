package lease

import (
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/access"
	"github.com/lockbroker/lockbroker/server/wire"
)

// A client needs permission to wait and to be granted. It needs none to keep, resume or release what
// it holds.

// Permission says why a client may not acquire the names now, or nil. It must not block.
type Permission func(names []string) *wire.Error

const (
	// A review looks at this many waiters, and then leaves the loop to others for reviewPause.
	reviewStep  = 256
	reviewPause = time.Millisecond
	// timeToReturn is how long a waiter's place is kept for it to resume with another token.
	timeToReturn = 2 * time.Second
)

// Require makes the stream's request depend on a permission. Nil allows everything.
func (s *Stream) Require(permission Permission) { s.permission = permission }

func (s *Stream) caller() *access.Caller { return access.CallerOf(s.progress.ctx) }

// ownHolds leaves out what the caller cannot be holding. A false claim could fail another's wait.
func (s *Stream) ownHolds(holds []lockengine.HeldLock) []lockengine.HeldLock {
	return slices.DeleteFunc(holds, func(h lockengine.HeldLock) bool { return !s.caller().May(access.Acquire, h.Name) })
}

func (s *Stream) objection() *wire.Error {
	if s.permission == nil {
		return nil
	}
	return s.permission(s.names)
}

// ReviewWaiters shuts out those that have lost their permission.
func (m *Manager) ReviewWaiters() { m.reviewEach(m.census.waiters.all()) }

func (m *Manager) reviewEach(waiters []*Stream) {
	step := min(len(waiters), reviewStep)
	for _, s := range waiters[:step] {
		s.shutOut()
	}
	if step < len(waiters) {
		m.review.Set(m.loop, reviewPause, func() { m.reviewEach(waiters[step:]) })
	}
}

// shutOut ends a wait that has lost its permission, and reports whether it had.
func (s *Stream) shutOut() bool {
	if s.state != waiting || s.denial != nil {
		return false
	}
	err := s.objection()
	switch {
	case err == nil:
		return false
	case err.Reason == pb.Reason_REASON_UNAUTHENTICATED && s.resumable && s.out != nil:
		// A stream keeps the token that it began with, and its client may have a newer one.
		s.askToMove()
		s.shorten(timeToReturn)
		s.cutOff(err)
	default:
		s.end(err)
	}
	return true
}

// veil keeps a client that has no permission, and whose ticket has opened nothing, from learning
// anything about the lock. A true holder still hears what it must act on.
func (s *Stream) veil(err *wire.Error) *wire.Error {
	if s.denial == nil || s.progress.token != 0 || err == nil {
		return err
	}
	switch err.Reason {
	case pb.Reason_REASON_NO_ZOOKEEPER, pb.Reason_REASON_BROKER_STOPPING, pb.Reason_REASON_SESSION_LOST, pb.Reason_REASON_REVOKED:
		return err
	case pb.Reason_REASON_LIMIT_EXCEEDED:
		vague := *err
		vague.Message = "the broker is at a limit"
		return &vague
	default:
		return s.denial
	}
}
