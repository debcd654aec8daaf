package stress

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

func TestTwiceTheCapacity(t *testing.T) {
	if !*full {
		t.Skip("it needs the machine to itself")
	}
	const span, inFlight = 10 * time.Second, 1024
	s, b := oneBroker(t, 50_000)
	c := s.newCycler(b)
	keepBusy := func(time.Duration) int64 { return c.ended.Load() + inFlight }
	c.run(span/2, keepBusy)
	best := c.run(span/2, keepBusy)

	b.profile(8)
	before := c.sent
	under := c.run(span, func(elapsed time.Duration) int64 { return before + int64(2*best*elapsed.Seconds()) })
	if t.Logf("%.0f a second at best, and %.0f when offered twice that", best, under); under < 0.8*best {
		t.Error("the rate has fallen by more than a fifth")
	}

	time.Sleep(2 * time.Second)
	if open := c.sent - c.ended.Load(); open > 0 {
		t.Errorf("%d requests are still open 2 s later", open)
	}
	start := time.Now()
	must(t, s.keep(s.client(b.Addr()).Acquire(t.Context(), "later")))
	s.within("an acquire 2 s later", time.Since(start), 100*time.Millisecond)
	s.judge()
}

// cycler takes and releases new names over one bare Multiplex call. It shares the cores with the broker,
// and with a goroutine for each request it would use up the capacity that it measures.
type cycler struct {
	call            pb.LockService_MultiplexClient
	sent            int64
	ended, released atomic.Int64

	sending, mu sync.Mutex
	releases    []*pb.ChannelRequest
}

func (s *site) newCycler(b *broker) *cycler {
	call, err := s.stubs(b.Addr()).Multiplex(s.t.Context())
	must(s.t, err)
	c := &cycler{call: call}
	go c.receive(s)
	go c.sendReleases(s.t.Context())
	return c
}

func (c *cycler) receive(s *site) {
	release := &pb.AcquireRequest{Release: true}
	for {
		batch, err := c.call.Recv()
		if err != nil {
			return
		}
		for _, response := range batch.GetResponses() {
			switch message := response.GetMessage(); {
			case message.GetGranted() != nil:
				c.mu.Lock()
				c.releases = append(c.releases, &pb.ChannelRequest{Channel: response.GetChannel(), Message: release})
				c.mu.Unlock()
			case message.GetLost() != nil:
				s.lost.Add(1)
			case message.GetReleased() != nil:
				c.released.Add(1)
				c.ended.Add(1)
			case response.GetFailure() != nil:
				c.ended.Add(1)
			}
		}
	}
}

func (c *cycler) sendReleases(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		c.send(nil)
	}
}

// send has the releases that are due go first. A failure shows as requests that never end.
func (c *cycler) send(requests []*pb.ChannelRequest) {
	c.sending.Lock()
	defer c.sending.Unlock()
	c.mu.Lock()
	requests, c.releases = append(c.releases, requests...), nil
	c.mu.Unlock()
	for batch := range slices.Chunk(requests, 256) {
		_ = c.call.Send(&pb.MultiplexRequest{Requests: batch})
	}
}

// run keeps the count of requests at what is due, and returns the cycles that were completed in a second.
func (c *cycler) run(span time.Duration, due func(elapsed time.Duration) int64) float64 {
	start, before := time.Now(), c.released.Load()
	for ; time.Since(start) < span; time.Sleep(time.Millisecond) {
		var requests []*pb.ChannelRequest
		for until := due(time.Since(start)); c.sent < until; {
			c.sent++
			requests = append(requests, &pb.ChannelRequest{Channel: uint64(c.sent), Message: &pb.AcquireRequest{
				Name: fmt.Sprint("n", c.sent), Ttl: durationpb.New(ttl), Wait: durationpb.New(time.Second), LeaseId: fmt.Appendf(nil, "%16d", c.sent),
			}})
		}
		c.send(requests)
	}
	return float64(c.released.Load()-before) / time.Since(start).Seconds()
}
