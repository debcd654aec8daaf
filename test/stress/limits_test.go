package stress

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lockbroker/lockbroker/lockengine"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server"
	"github.com/lockbroker/lockbroker/test/harness"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

// At their largest size these floods meet the default limits. Smaller ones lower them.

// callWeight is how many requests' memory a gRPC call may take.
const callWeight = 3

func TestFullOfStreams(t *testing.T) {
	atSizes(t, server.DefaultMaxStreams, func(t *testing.T, n int) {
		watches := n * server.DefaultMaxWatches / server.DefaultMaxStreams
		f := newFiller(t, n, fmt.Sprint("--max-streams=", n), fmt.Sprint("--max-streams-per-connection=", n/2), fmt.Sprint("--max-watches-per-client=", watches))
		f.watchUntil("(--max-watches-per-client)")
		f.watchUntil("(--max-watches-per-client)")
		f.holdUntil("(--max-streams-per-connection)", f.client(f.address))
		f.holdUntil("(--max-streams)", f.client(f.address))
		f.judgeNearlyFull()
	})
}

func TestFullOfCalls(t *testing.T) {
	atSizes(t, server.DefaultMaxCalls, func(t *testing.T, n int) {
		f := newFiller(t, callWeight*n, fmt.Sprint("--max-calls=", n))
		// An interceptor makes the SDK give each lease its own call.
		f.holdUntil("(--client-share of --max-calls)", f.client(f.address, grpc.WithChainStreamInterceptor()))
		f.holdUntil("(--max-calls)", f.client(f.address, grpc.WithChainStreamInterceptor()))
		f.judgeNearlyFull()
	})
}

func TestFullOfDurableLeases(t *testing.T) {
	atSizes(t, lockengine.DefaultMaxDurableStreams, func(t *testing.T, n int) {
		f := newFiller(t, n, fmt.Sprint("--max-durable-streams=", n))
		f.holdUntil("(--client-share of --max-durable-streams)", f.client(f.address), lockbroker.WithTTL(longTTL))
		f.holdUntil("(--max-durable-streams)", f.client(f.address), lockbroker.WithTTL(longTTL))
		f.judgeNearlyFull()
	})
}

type filler struct {
	*site
	address string

	mu     sync.Mutex
	names  int
	leases []*lockbroker.Lease
}

func newFiller(t *testing.T, requests int, flags ...string) *filler {
	s := newSite(t, requests)
	return &filler{site: s, address: s.serve(harness.FreeAddr(), flags...).Addr()}
}

// until repeats a call on new names, many at a time, until one of them meets the limit.
func (f *filler) until(limit string, call func(name string) error) {
	f.t.Helper()
	calls, failed := errgroup.WithContext(f.t.Context())
	calls.SetLimit(128)
	for failed.Err() == nil && f.lost.Load() == 0 {
		f.names++
		name := fmt.Sprint(f.names)
		calls.Go(func() error { return call(name) })
	}
	err := calls.Wait()
	if refused := errors.Is(err, lockbroker.ErrLimit) || status.Code(err) == codes.ResourceExhausted; !refused || !strings.Contains(err.Error(), limit) {
		f.t.Fatalf("on the way to %s, %d leases were lost, and a call got %v", limit, f.lost.Load(), err)
	}
	f.t.Logf("with %d leases: %v", len(f.leases), err)
}

func (f *filler) watchUntil(limit string) {
	f.t.Helper()
	stubs := f.stubs(f.address)
	f.until(limit, func(name string) error {
		stream, err := stubs.Watch(f.t.Context(), &pb.WatchRequest{Name: name})
		if err == nil {
			_, err = stream.Recv()
		}
		return err
	})
}

func (f *filler) holdUntil(limit string, client *lockbroker.Client, options ...lockbroker.Option) {
	f.t.Helper()
	f.until(limit, func(name string) error {
		lease, err := client.Acquire(f.t.Context(), name, options...)
		if f.keep(lease, err) == nil {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.leases = append(f.leases, lease)
		}
		return err
	})
}

// judgeNearlyFull makes just enough room for the bystander.
func (f *filler) judgeNearlyFull() {
	f.t.Helper()
	f.each(2*bystanderLocks, 128, func(i int) error { return f.leases[i].Release() })
	f.standBy(f.address)
	f.judge()
}
