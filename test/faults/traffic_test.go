package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/test/harness"
)

const (
	briskClients = 24
	// Slow clients share a name in pairs, so that every fault meets holders with a waiter behind them.
	slowClients   = 16
	askingClients = 3
	sdkClients    = briskClients + slowClients + askingClients
)

// workload is how the clients behave.
type workload struct {
	ttls    []time.Duration
	revokes bool
	// callers is the number of clients that use the unary calls.
	callers int
}

// requestKinds has every kind of request, on few enough names that they contend.
var requestKinds = []request{
	{kind: "fair", names: []string{"fair"}},
	{kind: "fair", names: []string{"mixed"}},
	{kind: "fair", names: []string{"left"}},
	{kind: "unfair", names: []string{"unfair"}, unfair: true},
	{kind: "unfair", names: []string{"unfair"}, unfair: true},
	{kind: "unfair", names: []string{"mixed"}, unfair: true},
	{kind: "shared", names: []string{"read-write"}, shared: true},
	{kind: "shared", names: []string{"read-write"}, shared: true},
	{kind: "shared", names: []string{"mixed"}, shared: true},
	{kind: downgrading, names: []string{"read-write"}},
	{kind: "semaphore", names: []string{"semaphore"}, permits: 3},
	{kind: "semaphore", names: []string{"semaphore"}, permits: 3},
	{kind: "several names", names: []string{"left", "right"}},
	{kind: "several names", names: []string{"right", "mixed", "left"}},
	{kind: "several names", names: []string{"right", "read-write"}, shared: true},
	{kind: "election", names: []string{"election"}, campaign: true},
	// These are mostly free, so their directories come and go.
	{kind: "fair", names: []string{"seldom/fair, with a name that needs a hash"}},
	{kind: "unfair", names: []string{"seldom/unfair"}, unfair: true},
}

const downgrading = "exclusive, then shared"

// traffic is clients that take locks and ask about them, at a pace that leaves the CPU mostly idle.
type traffic struct {
	*recorder
	workload
	stopping atomic.Bool
	abort    context.CancelFunc
	clients  sync.WaitGroup
}

func startTraffic(r *recorder, c *cluster, w workload, seed uint64) *traffic {
	ctx, abort := context.WithCancel(context.Background())
	tr := &traffic{recorder: r, workload: w, abort: abort}
	for id := range sdkClients {
		client, random, act := r.newClient(id, c.optionsFor(id)), rand.New(rand.NewPCG(seed, uint64(id))), tr.ask
		if id < briskClients {
			act = tr.lockBriefly
		} else if id < briskClients+slowClients {
			act = tr.lockSlowly
		}
		tr.start(random, func() { act(ctx, client, random) })
	}
	for id := sdkClients; id < sdkClients+w.callers; id++ {
		k := tr.newCaller(id, c, rand.New(rand.NewPCG(seed, uint64(id))))
		tr.start(k.random, func() { k.lock(ctx) })
	}
	r.t.Cleanup(func() {
		tr.stopping.Store(true)
		abort()
		tr.clients.Wait()
	})
	return tr
}

func (tr *traffic) start(random *rand.Rand, act func()) {
	tr.clients.Go(func() {
		for !tr.stopping.Load() {
			time.Sleep(upTo(random, 150*time.Millisecond))
			act()
		}
	})
}

// finish lets every client end what it has begun. A waiter that is never served fails the test.
func (tr *traffic) finish() {
	tr.stopping.Store(true)
	stuck := time.AfterFunc(harness.Patience, tr.abort)
	tr.clients.Wait()
	if !stuck.Stop() {
		tr.t.Errorf("clients were still waiting %v after the last fault", harness.Patience)
	}
}

func (tr *traffic) lockBriefly(ctx context.Context, client *recordedClient, random *rand.Rand) {
	q := pick(random, requestKinds)
	q.options = []lockbroker.Option{lockbroker.WithTTL(pick(random, tr.ttls))}
	waiting := ctx
	switch random.IntN(8) {
	case 0, 1:
		q.wait = new(time.Duration)
	case 2, 3:
		q.wait = new(upTo(random, time.Second))
	case 4:
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, upTo(random, 300*time.Millisecond))
		defer cancel()
	}
	hold := upTo(random, 20*time.Millisecond)
	if random.IntN(10) == 0 {
		hold = upTo(random, 400*time.Millisecond)
	}

	lease := client.acquire(waiting, q)
	if lease == nil {
		return
	}
	defer lease.release()
	if q.kind == downgrading {
		sleep(lease.Context(), upTo(random, 20*time.Millisecond))
		lease.downgrade(ctx)
	}
	sleep(lease.Context(), hold)
}

func (tr *traffic) lockSlowly(ctx context.Context, client *recordedClient, random *rand.Rand) {
	q := request{kind: "fair", names: []string{fmt.Sprint("slow/", client.id/2)}}
	if random.IntN(3) == 0 {
		q.kind, q.unfair = "unfair", true
	}
	q.options = []lockbroker.Option{lockbroker.WithTTL(pick(random, tr.ttls))}
	hold := upTo(random, 4*time.Second)
	if lease := client.acquire(ctx, q); lease != nil {
		defer lease.release()
		for end := time.Now().Add(hold); time.Now().Before(end) && lease.Held() && !tr.stopping.Load(); {
			sleep(lease.Context(), 100*time.Millisecond)
		}
	}
}

func (tr *traffic) ask(ctx context.Context, client *recordedClient, random *rand.Rand) {
	if recent := tr.recentGrants(); len(recent) > 0 {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		client.ask(ctx, pick(random, recent), tr.revokes && random.IntN(12) == 0)
	}
}

func pick[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

func upTo(random *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(limit)))
}

func sleep(ctx context.Context, span time.Duration) {
	select {
	case <-time.After(span):
	case <-ctx.Done():
	}
}
