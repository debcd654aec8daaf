package lockengine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/store"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// Newcomers arrive faster than ZooKeeper answers, so every Multi could have one to fail it.
func TestFullQuotaKeepsNeitherProofNorReleasesOut(t *testing.T) {
	w := newWorld(1, 1, 0)
	holder, leaver := w.open(0, &request{Name: "a"}), w.open(0, &request{Name: "b"})
	w.RunFor(time.Second)
	w.steadyLatency, w.refusal = 50*ms, store.ErrQuota
	w.refuses = func(op store.Op) bool { return op.Kind == store.Create }
	leaver.release()
	for range 3000 {
		w.open(0, &request{Name: "a"})
		w.RunFor(10 * ms)
	}
	if holder.ended || holder.stopped || !leaver.released {
		t.Errorf("the holder has ended: %v; the release was answered: %v", holder.ended || holder.stopped, leaver.released)
	}
	w.RunFor(time.Second)
	for _, newcomer := range w.clients[2:] {
		if newcomer.err == nil || newcomer.err.Reason != pb.Reason_REASON_LIMIT_EXCEEDED {
			t.Fatalf("a newcomer got %v", newcomer.err)
		}
	}
}

func TestRefusedRequestsAreAskedBackAsFastAsTheyCanBeServed(t *testing.T) {
	w := newWorld(1, 1, 0)
	w.steadyLatency = 100 * ms
	var granted int
	var retries []time.Duration
	for i := range 400 {
		for j := range 50 {
			c := w.open(0, &request{Name: fmt.Sprint(i, "/", j)})
			if c.onMessage = func() { granted++ }; c.err != nil {
				retries = append(retries, w.Now()+c.err.RetryAfter)
			}
		}
		w.RunFor(5 * ms)
	}
	if len(retries) < 1000 || !slices.IsSorted(retries) {
		t.Fatalf("%d were refused, and not asked back in turn", len(retries))
	}
	served, askedBack := float64(granted)/2, float64(len(retries))/(retries[len(retries)-1]-retries[0]).Seconds()
	if askedBack < 0.8*served || askedBack > 1.2*served {
		t.Errorf("the broker serves %.0f a second, and asks %.0f back", served, askedBack)
	}
}
