package server

import (
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/access"
	"github.com/lockbroker/lockbroker/server/lease"
	"github.com/lockbroker/lockbroker/server/wire"
)

// MinMessageBytes is the size of a MultiplexRequest that clients may count on.
const MinMessageBytes = 48 << 10

const (
	// This many of the largest answers stay below a client's 4 MiB.
	responsesPerBatch = 128
	// A client may have this many answers unread, and a few more for each channel that it has had at once.
	unreadAllowance  = 1 << 14
	unreadPerChannel = 8
	closedPerTask    = 1024
)

var errUnread = status.Error(codes.Unavailable, "the client is not reading its answers")

// multiplexer is the state of one Multiplex call. All of it belongs to the loop.
type multiplexer struct {
	s          *Server
	ctx        context.Context
	conn       *connection
	tenant     string
	caller     *access.Caller
	permission lease.Permission
	wake       chan struct{}
	channels   map[uint64]*channel
	last       uint64
	unsent     []*pb.ChannelResponse
	over       bool
	peak       int
}

// channel is the outbox of one lease.
type channel struct {
	m      *multiplexer
	number uint64
	lease  *lease.Stream
}

// Multiplex implements LockService.
func (s *Server) Multiplex(stream pb.LockService_MultiplexServer) error {
	ctx := stream.Context()
	m := &multiplexer{s: s, ctx: ctx, conn: connectionOf(ctx), wake: make(chan struct{}, 1), channels: map[uint64]*channel{}}
	m.caller, m.tenant = access.CallerOf(ctx), tenantOf(ctx)
	m.permission = s.permissionOf(m.caller)
	defer s.loop.Do(m.close)
	go m.receive(stream)
	for {
		select {
		case <-m.wake:
		case <-ctx.Done():
			return status.FromContextError(ctx.Err()).Err()
		}
		var unsent []*pb.ChannelResponse
		var over bool
		s.loop.Do(func() { unsent, over, m.unsent = m.unsent, m.over, nil })
		if over {
			return errUnread
		}
		for batch := range slices.Chunk(unsent, responsesPerBatch) {
			if err := stream.Send(&pb.MultiplexResponse{Responses: batch}); err != nil {
				return err
			}
		}
	}
}

func (m *multiplexer) receive(stream pb.LockService_MultiplexServer) {
	for {
		batch, err := stream.Recv()
		if err != nil {
			return
		}
		m.s.loop.Do(func() {
			for _, request := range batch.GetRequests() {
				m.handle(request)
			}
		})
	}
}

func (m *multiplexer) handle(request *pb.ChannelRequest) {
	c := m.channels[request.GetChannel()]
	if request.GetChannel() > m.last && !m.over {
		m.last = request.GetChannel()
		c = m.open(request)
	}
	switch {
	case c == nil:
	case request.GetMessage() == nil:
		c.close(false)
	default:
		c.lease.Receive(request.GetMessage())
	}
}

func (m *multiplexer) open(first *pb.ChannelRequest) *channel {
	number := first.GetChannel()
	if refusal := m.s.streams.admit(m.conn, first.GetMessage().GetResume() != nil); refusal != nil {
		m.send(&pb.ChannelResponse{Channel: number, Failure: refusal.Failure()})
		return nil
	}
	ctx := m.ctx
	if withTrace := m.s.config.WithTrace; withTrace != nil && first.GetTraceparent() != "" {
		ctx = withTrace(ctx, first.GetTraceparent(), first.GetTracestate())
	}
	c := &channel{m: m, number: number}
	c.lease = m.s.leases.Open(m.caller.Identity(), c)
	c.lease.Require(m.permission)
	c.lease.SetTenant(m.tenant)
	c.lease.SetContext(ctx)
	m.channels[number] = c
	m.peak = max(m.peak, len(m.channels))
	return c
}

func (m *multiplexer) send(response *pb.ChannelResponse) {
	if m.over {
		return
	}
	m.unsent = append(m.unsent, response)
	if len(m.unsent) > unreadAllowance+unreadPerChannel*m.peak {
		m.over, m.unsent = true, nil
		m.s.loop.Soon(m.close)
	}
	if len(m.unsent) <= 1 {
		select {
		case m.wake <- struct{}{}:
		default:
		}
	}
}

func (m *multiplexer) close() {
	m.over = true
	left := closedPerTask
	for _, c := range m.channels {
		if left--; left < 0 {
			m.s.loop.After(0, m.close)
			return
		}
		c.close(m.conn.closedByPeer.Load())
	}
}

func (c *channel) close(socketClosed bool) {
	c.remove()
	c.lease.Closed(socketClosed)
}

func (c *channel) remove() {
	delete(c.m.channels, c.number)
	c.m.s.streams.leave(c.m.conn)
}

// Send implements lease.Outbox.
func (c *channel) Send(message *pb.AcquireResponse) {
	c.m.send(&pb.ChannelResponse{Channel: c.number, Message: message})
}

// End implements lease.Outbox.
func (c *channel) End(failure *wire.Error) {
	c.remove()
	if failure != nil {
		c.m.send(&pb.ChannelResponse{Channel: c.number, Failure: failure.Failure()})
	}
}
