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
	// A client may have this many answers unread, and a few more for each open channel.
	unreadAllowance  = 1 << 14
	unreadPerChannel = 8
)

var errUnread = status.Error(codes.Unavailable, "the client is not reading its answers")

// multiplexer is the state of one Multiplex call. All of it belongs to the loop.
type multiplexer struct {
	s        *Server
	ctx      context.Context
	conn     *connection
	wake     chan struct{}
	channels map[uint64]*channel
	last     uint64
	unsent   []*pb.ChannelResponse
	over     bool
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
		for _, response := range unsent {
			if lock := response.GetFailure().GetLock(); lock != nil && !access.CallerOf(ctx).May(access.Read, lock.GetName()) {
				response.Failure.Lock = nil
			}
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
		denials, caller := m.authorize(batch.GetRequests())
		m.s.loop.Do(func() {
			for i, request := range batch.GetRequests() {
				m.handle(request, caller, denials[i])
			}
		})
	}
}

// authorize runs outside the loop, as it may read files. The call's credentials are checked anew,
// since it may outlive them.
func (m *multiplexer) authorize(requests []*pb.ChannelRequest) (denials map[int]*wire.Error, caller *access.Caller) {
	if !m.s.guard.Authenticates() {
		return nil, access.CallerOf(m.ctx)
	}
	denials = map[int]*wire.Error{}
	var refusal *wire.Error
	for i, request := range requests {
		message := request.GetMessage()
		if message.GetName() == "" && len(message.GetNames()) == 0 {
			continue
		}
		if caller == nil && refusal == nil {
			caller, refusal = m.s.identify(m.ctx)
		}
		if denials[i] = refusal; refusal == nil {
			denials[i] = m.s.authorizeRequest(caller, message)
		}
	}
	if caller == nil {
		caller = access.CallerOf(m.ctx)
	}
	return denials, caller
}

func (m *multiplexer) handle(request *pb.ChannelRequest, caller *access.Caller, denial *wire.Error) {
	c := m.channels[request.GetChannel()]
	if request.GetChannel() > m.last && !m.over {
		m.last = request.GetChannel()
		c = m.open(m.last, caller)
	}
	switch {
	case c == nil:
	case request.GetMessage() == nil:
		c.close(false)
	case denial != nil:
		c.lease.Refuse(denial)
	default:
		c.lease.Receive(request.GetMessage())
	}
}

func (m *multiplexer) open(number uint64, caller *access.Caller) *channel {
	if refusal := m.s.streams.admit(m.conn); refusal != nil {
		m.send(&pb.ChannelResponse{Channel: number, Failure: refusal.Failure()})
		return nil
	}
	c := &channel{m: m, number: number}
	c.lease = m.s.leases.Open(caller.Identity(), c)
	c.lease.SetContext(m.ctx)
	m.channels[number] = c
	return c
}

func (m *multiplexer) send(response *pb.ChannelResponse) {
	if m.over {
		return
	}
	m.unsent = append(m.unsent, response)
	if len(m.unsent) > unreadAllowance+unreadPerChannel*len(m.channels) {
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
	for _, c := range m.channels {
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
