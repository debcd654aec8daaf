package stress

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

func TestWaitersTimeOutTogether(t *testing.T) {
	atSizes(t, 20_000, func(t *testing.T, n int) {
		s, b := oneBroker(t, n)
		client := s.client(b.Addr())
		must(t, s.keep(client.Acquire(t.Context(), "one")))
		end := time.Now().Add(time.Second + settling())
		b.profile(8)
		s.each(n, n, func(int) error {
			if _, err := client.Acquire(t.Context(), "one", lockbroker.WithWait(max(time.Until(end), 0))); !errors.Is(err, lockbroker.ErrBusy) {
				return fmt.Errorf("a waiter got %w", err)
			}
			return nil
		})
		s.within("telling all of them busy", since(end), 2*time.Second)
		s.judge()
	})
}

func TestClientWithManyWaitersIsKilled(t *testing.T) {
	atSizes(t, 49_990, func(t *testing.T, n int) {
		s, b := oneBroker(t, n)
		lease, err := s.client(b.Addr()).Acquire(t.Context(), "one")
		must(t, err)
		child := startChild(t, childJob{Address: b.Addr(), Name: "one", Waiters: n})
		t.Logf("queued in %v", b.awaitMetric("lockbroker_waiters", n))
		time.Sleep(settling())
		before := b.metric("process_cpu_seconds_total")
		b.profile(12)
		child.Kill()
		b.awaitMetric("lockbroker_waiters", 0)
		must(t, lease.Release())
		must(t, s.keep(s.client(b.Addr()).Acquire(t.Context(), "one")))
		spent := time.Duration((b.metric("process_cpu_seconds_total") - before) * float64(time.Second))
		s.within("the broker's CPU time", spent.Round(10*time.Millisecond), time.Second+time.Duration(n)*60*time.Microsecond)
		s.judge()
	})
}

func TestAcquiresAllAtOnce(t *testing.T) {
	atSizes(t, 100_000, func(t *testing.T, n int) {
		s, b := oneBroker(t, n)
		client, start := s.client(b.Addr()), time.Now()
		b.profile(10)
		s.each(n, n, func(i int) error { return s.keep(client.Acquire(t.Context(), fmt.Sprint("held/", i))) })
		t.Logf("all granted in %v, after %.0f refusals", since(start), b.metric(`lockbroker_shed_total{class="request"}`))
		s.judge()
	})
}

func TestLeasesWithACallEach(t *testing.T) {
	atSizes(t, 20_000, func(t *testing.T, n int) {
		s, b := oneBroker(t, n)
		// An interceptor makes the SDK give each lease its own call.
		client := s.client(b.Addr(), grpc.WithChainStreamInterceptor())
		s.each(n, n, func(i int) error { return s.keep(client.Acquire(t.Context(), fmt.Sprint("held/", i))) })
		s.judge()
	})
}

func longNames(request, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprintf("%d/%d/%s", request, i, strings.Repeat("long", 20)))
	}
	return names
}

func TestOneClientCannotFillTheSessions(t *testing.T) {
	atSizes(t, 3300, func(t *testing.T, n int) {
		var flags []string
		if n < 3300 {
			flags = []string{"--max-sessions=4", fmt.Sprint("--client-share=", n/8)}
		}
		s, b := oneBroker(t, n*64, flags...)
		client := s.client(b.Addr())
		var refused atomic.Int64
		s.each(n, n, func(i int) error {
			err := s.keep(client.AcquireAll(t.Context(), longNames(i, 64)))
			if errors.Is(err, lockbroker.ErrLimit) && strings.Contains(err.Error(), "--client-share") {
				refused.Add(1)
				return nil
			}
			return err
		})
		if t.Logf("%d of %d were refused", refused.Load(), n); refused.Load() == 0 {
			t.Error("the quota was never reached")
		}
		must(t, s.keep(s.client(b.Addr()).AcquireAll(t.Context(), longNames(-1, 64))))
		s.judge()
	})
}

func TestRequestsWhoseGuessesAreAllWrong(t *testing.T) {
	for _, names := range []int{64, 2} {
		t.Run(fmt.Sprint(names, " names"), func(t *testing.T) {
			atSizes(t, map[int]int{64: 50, 2: 1000}[names], func(t *testing.T, n int) {
				s, b := oneBroker(t, n*names)
				holding := s.client(s.serve(harness.FreeAddr()).Addr())
				s.each(n, n, func(i int) error { return s.keep(holding.AcquireAll(t.Context(), longNames(i, names))) })
				asking, start := s.client(b.Addr()), time.Now()
				s.each(n, n, func(i int) error {
					queued := make(chan error, 2)
					tell := sync.OnceFunc(func() { queued <- nil })
					go func() {
						_, err := asking.AcquireAll(t.Context(), longNames(i, names), lockbroker.OnPosition(func(int) { tell() }))
						queued <- fmt.Errorf("a request was not queued: %w", err)
					}()
					return <-queued
				})
				s.within("queueing", since(start), 2*time.Second)
				s.judge()
			})
		})
	}
}

func TestResumesAndReleasesOfNothing(t *testing.T) {
	atSizes(t, 20_000, func(t *testing.T, n int) {
		s, b := oneBroker(t, n)
		stubs := s.stubs(b.Addr())
		ticket := append([]byte{1}, bytes.Repeat([]byte("a"), 40)...)
		s.each(n, n, func(i int) error {
			stream, err := stubs.Acquire(t.Context())
			if err != nil {
				return err
			}
			_ = stream.Send(&pb.AcquireRequest{
				Name: fmt.Sprint("nothing/", i), Ttl: durationpb.New(ttl), LeaseId: fmt.Appendf(nil, "%16d", i), Release: i%2 == 0,
				Resume: &pb.Resume{Attempt: 1, Ticket: ticket, Remaining: durationpb.New(ttl)},
			})
			if answer, _ := stream.Recv(); answer.GetGranted() != nil {
				return errors.New("a forged ticket was granted")
			}
			return nil
		})
		s.judge()
	})
}
