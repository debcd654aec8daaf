package lockbroker

import (
	"context"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/lockbroker/lockbroker/clientsdk/go/protocol"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

const (
	// New leases use a call for only this long, so that they get the latest token, and a load
	// balancer's latest choice. The call ends with the last of them.
	multiplexerLife = time.Second
	// A batch is sent once it has this much. With the largest request and scope on top it stays under 48 KiB.
	batchBytes = 12 << 10
	// smallMessage is more than a heartbeat or a release takes.
	smallMessage = 24
)

// multiplexer carries many leases on one Multiplex call, and sends together whatever they have
// ready. That costs a fraction of a call for each.
type multiplexer struct {
	cancel context.CancelFunc
	wake   chan struct{}
	// crowded is set if the latest answer was for many leases.
	crowded atomic.Bool
	// These are readings of now: from the latest answer, and from the latest grant or release.
	heard, progress atomic.Int64

	mu       sync.Mutex
	channels map[uint64]*channel
	last     uint64
	unsent   []outgoing
	retired  bool
}

type outgoing struct {
	from    *channel
	message *pb.AcquireRequest
}

// channel stands for one Acquire call. Its fields are guarded by the multiplexer's mutex.
type channel struct {
	m              *multiplexer
	stream         *stream
	number         uint64
	started, ended bool
}

// openChannel sends a request without blocking.
func (c *connection) openChannel(s *stream, first *pb.AcquireRequest) *channel {
	for {
		m := c.shared.Load()
		if m != nil {
			if channel := m.open(s, first); channel != nil {
				return channel
			}
		}
		ctx, cancel := context.WithCancel(context.Background())
		next := &multiplexer{cancel: cancel, wake: make(chan struct{}, 1), channels: map[uint64]*channel{}}
		channel := next.open(s, first)
		if c.shared.CompareAndSwap(m, next) {
			go next.run(ctx, pb.NewLockServiceClient(c.ClientConn))
			return channel
		}
		cancel()
	}
}

// open returns nil if the multiplexer takes no more leases.
func (m *multiplexer) open(s *stream, first *pb.AcquireRequest) *channel {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.retired {
		return nil
	}
	m.last++
	c := &channel{m: m, stream: s, number: m.last}
	m.channels[c.number] = c
	m.enqueue(c, first)
	return c
}

func (m *multiplexer) enqueue(from *channel, message *pb.AcquireRequest) {
	if m.unsent = append(m.unsent, outgoing{from, message}); len(m.unsent) == 1 {
		select {
		case m.wake <- struct{}{}:
		default:
		}
	}
}

func (m *multiplexer) run(ctx context.Context, client pb.LockServiceClient) {
	defer time.AfterFunc(multiplexerLife, func() { m.retire(nil) }).Stop()
	call, err := client.Multiplex(ctx)
	if err == nil {
		go m.sendAll(ctx, call)
	}
	for err == nil {
		var batch *pb.MultiplexResponse
		batch, err = call.Recv()
		m.deliver(batch.GetResponses())
	}
	m.retire(fromStatus(err))
}

// sendAll has a goroutine to itself, as a send can block, and a lease must never do so.
func (m *multiplexer) sendAll(ctx context.Context, call pb.LockService_MultiplexClient) {
	for {
		select {
		case <-m.wake:
		case <-ctx.Done():
			return
		}
		if m.crowded.Load() {
			runtime.Gosched() // Leases that were woken together get to add their messages.
		}
		for _, batch := range m.takeBatches() {
			if call.Send(batch) != nil {
				return // Recv reports it, with the status.
			}
		}
	}
}

func (m *multiplexer) takeBatches() (batches []*pb.MultiplexRequest) {
	m.mu.Lock()
	defer m.mu.Unlock()
	requests, size := make([]pb.ChannelRequest, len(m.unsent)), batchBytes
	for i, out := range m.unsent {
		if !out.from.started && out.from.ended {
			continue // It was given up while the call was connecting.
		}
		if size >= batchBytes {
			batches, size = append(batches, &pb.MultiplexRequest{Requests: make([]*pb.ChannelRequest, 0, len(m.unsent)-i)}), 0
		}
		if size += smallMessage; !out.from.started {
			out.from.started = true
			trace := out.from.stream.lease.trace
			requests[i].Traceparent, requests[i].Tracestate = trace.parent, trace.state
			size += proto.Size(out.message) + len(trace.parent) + len(trace.state)
		}
		requests[i].Channel, requests[i].Message = out.from.number, out.message
		batch := batches[len(batches)-1]
		batch.Requests = append(batch.Requests, &requests[i])
	}
	clear(m.unsent)
	m.unsent = m.unsent[:0]
	return batches
}

// deliver runs each lease's rules itself, so that a lease needs no goroutine.
func (m *multiplexer) deliver(responses []*pb.ChannelResponse) {
	m.crowded.Store(len(responses) > 2)
	progressed := false
	for _, response := range responses {
		message, failure := response.GetMessage(), response.GetFailure()
		progressed = progressed || message.GetGranted() != nil || message.GetReleased() != nil
		switch s := m.addressee(response.GetChannel(), failure != nil || message.GetReleased() != nil); {
		case s == nil:
		case failure != nil:
			s.lease.receive(s, nil, fromFailure(failure))
		case message.GetReleased() != nil:
			s.lease.receive(s, message, nil)
			s.lease.receive(s, nil, io.EOF)
		case message != nil:
			s.lease.receive(s, message, nil)
		}
	}
	if m.heard.Store(int64(now())); progressed {
		m.progress.Store(m.heard.Load())
	}
}

// addressee returns the stream of a channel that has not ended before.
func (m *multiplexer) addressee(number uint64, ends bool) *stream {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := m.channels[number]
	if c == nil {
		return nil
	}
	if ends {
		c.end()
	}
	return c.stream
}

// retire turns new leases away. With an error, it also ends the present ones.
func (m *multiplexer) retire(err error) {
	var ended []*stream
	m.mu.Lock()
	if m.retired = true; err != nil {
		for _, c := range m.channels {
			c.end()
			ended = append(ended, c.stream)
		}
	}
	m.cancelIfUnused()
	m.mu.Unlock()
	for _, s := range ended {
		s.lease.receive(s, nil, err)
	}
}

func (m *multiplexer) cancelIfUnused() {
	if m.retired && len(m.channels) == 0 {
		m.cancel()
	}
}

func (c *channel) activity() (heard, progress protocol.Time) {
	return protocol.Time(c.m.heard.Load()), protocol.Time(c.m.progress.Load())
}

func (c *channel) end() {
	c.ended = true
	delete(c.m.channels, c.number)
	c.m.cancelIfUnused()
}

func (c *channel) send(message *pb.AcquireRequest) {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	if !c.ended {
		c.m.enqueue(c, message)
	}
}

func (c *channel) close() {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	if !c.ended {
		c.m.enqueue(c, nil)
		c.end()
	}
}
