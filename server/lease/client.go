package lease

import (
	"github.com/lockbroker/lockbroker/lockengine"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/wire"
)

// client is a Stream as the engine sees it.
type client Stream

func (c *client) Queued(position int, bookmark []byte) {
	(*Stream)(c).send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Queued{Queued: &pb.Queued{Position: uint32(position), Bookmark: bookmark}}})
}

func (c *client) Became(l lockengine.Lease) { c.request = l }

func (c *client) Renewed() {
	if s := (*Stream)(c); s.state == holding {
		s.answerHeartbeat()
	}
}

func (c *client) Granted(grant lockengine.Grant) {
	s := (*Stream)(c)
	if s.shutOut() || s.out == nil {
		return // a waiter without a stream keeps its place, and is promised nothing
	}
	if s.progress.token = grant.Tokens[0]; s.state == waiting {
		s.report(Granted, "")
	}
	s.progress.since = s.m.loop.Now()
	if s.answer != nil {
		s.answerCall(grant)
		return
	}
	s.become(holding)
	granted := &pb.Granted{
		FencingToken: grant.Tokens[0], Ticket: grant.Ticket, Bookmark: grant.Bookmark, CanDowngrade: grant.CanDowngrade, Durable: grant.Handle != nil,
	}
	if s.several {
		granted.FencingTokens = grant.Tokens
	}
	if s.ttl != 0 {
		granted.Promise = s.promise()
	}
	s.send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Granted{Granted: granted}})
}

func (c *client) Downgraded() {
	(*Stream)(c).send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Downgraded{Downgraded: &pb.Downgraded{}}})
}

func (c *client) Failed(cause *lockengine.Error, state *lockengine.State) {
	s := (*Stream)(c)
	err := wire.Refusal(cause, state, s.caller().MayRead)
	switch taken := cause.Reason == lockengine.Revoked || cause.Reason == lockengine.ZnodeDeleted; {
	case taken && s.state == holding && s.ttl != 0 && s.out != nil:
		s.lose(err) // the stream stays open for the acknowledgement
	case s.state == reclaiming && (taken || cause.Reason == lockengine.LeaseExpired):
		s.lose(err)
		s.end(err)
	case s.state == holding && s.resumable && cause.Reason == lockengine.SessionLost:
		s.end(err) // its promise stands, and it may yet resume elsewhere in time
	default:
		s.fail(err)
	}
}

func (c *client) Released(cause *lockengine.Error) {
	switch s := (*Stream)(c); {
	case s.loss != nil:
		s.end(s.loss)
	case cause != nil:
		s.end(wire.FromEngine(cause))
	default:
		s.send(&pb.AcquireResponse{Event: &pb.AcquireResponse_Released{Released: &pb.Released{}}})
		s.end(nil)
	}
}
