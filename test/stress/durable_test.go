package stress

import (
	"context"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

// longTTL needs no session, so each heartbeat is a write.
const longTTL = 15 * time.Second

func TestDurableLeasesAreRenewedAndMove(t *testing.T) {
	atSizes(t, 50_000, func(t *testing.T, n int) { move(t, n, syscall.SIGKILL, 0, lockbroker.WithTTL(longTTL)) })
}

func TestHandlesLapseTogether(t *testing.T) {
	atSizes(t, 50_000, func(t *testing.T, n int) {
		s, b := oneBroker(t, n)
		client, end := s.client(b.Addr()), time.Now().Add(time.Second+3*settling())
		s.each(n, 1024, func(i int) error {
			_, err := client.AcquireLease(t.Context(), fmt.Sprint("lapsing/", i), max(time.Until(end), time.Second))
			return err
		})
		time.Sleep(time.Until(end))
		b.profile(8)
		harness.Eventually(t, "the leases to go", func() bool {
			for _, err := range client.List(t.Context(), "lapsing/") {
				must(t, err)
				time.Sleep(100 * time.Millisecond)
				return false
			}
			return true
		})
		t.Logf("gone in %v", since(end))
		s.judge()
	})
}

func TestFloodsOfLeaseCalls(t *testing.T) {
	t.Run("Renew", func(t *testing.T) {
		atSizes(t, 20_000, func(t *testing.T, n int) {
			s, b := oneBroker(t, n)
			client, handles := s.client(b.Addr()), make([]*lockbroker.Handle, max(n, fewCallers))
			s.each(len(handles), 1024, func(i int) (err error) {
				handles[i], err = client.AcquireLease(t.Context(), fmt.Sprint("held/", i), time.Hour)
				return err
			})
			s.flood(b, n, 12*time.Second, func(ctx context.Context, caller int) error { return handles[caller].Renew(ctx) })
			s.each(len(handles), 1024, func(i int) error { return handles[i].Renew(t.Context()) })
			s.judge()
		})
	})
	t.Run("Acquire and release", func(t *testing.T) {
		atSizes(t, 20_000, func(t *testing.T, n int) {
			s, b := oneBroker(t, n)
			client := s.client(b.Addr())
			// With so many callers one cycle takes seconds, and unfinished ones do not count.
			s.flood(b, n, 40*time.Second, func(ctx context.Context, caller int) error {
				handle, err := client.AcquireLease(ctx, fmt.Sprint("own/", caller), longTTL)
				if err == nil {
					_, err = handle.Release(context.WithoutCancel(ctx))
				}
				return err
			})
			s.judge()
		})
	})
}
