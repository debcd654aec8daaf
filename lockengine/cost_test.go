package lockengine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// These count what a broker asks of ZooKeeper, on virtual time.

func TestRepeatedLockOfOneNameNeedsNoRead(t *testing.T) {
	w := newWorld(1, 1, 0)
	cycle := func() {
		c := w.open(0, &request{Name: "a"})
		w.RunFor(20 * ms)
		c.release()
		if w.RunFor(20 * ms); c.grant == nil || !c.released {
			t.Fatalf("granted %v, released %v", c.grant, c.released)
		}
	}
	cycle()
	w.calls = calls{}
	for range 10 {
		cycle()
	}
	if want := [...]int{store.Create: 10, store.Delete: 10, store.SetData: 10, store.Check: 0}; w.ops != want || w.gets+w.listings > 0 {
		t.Errorf("ten cycles cost %+v", w.calls)
	}
}

func TestTriesOnABusyNameShareAListingAndWriteNoZnode(t *testing.T) {
	w := newWorld(1, 2, 0)
	holder := w.open(0, &request{Name: "a", Owner: "holder"})
	w.RunFor(20 * ms)
	try := func(count int) (tries []*client) {
		for range count {
			tries = append(tries, w.open(1, &request{Name: "a", Wait: span(0)}))
		}
		w.RunFor(100 * ms)
		return tries
	}
	try(1)
	w.calls = calls{}
	for _, c := range try(50) {
		if c.err == nil || c.err.Reason != pb.Reason_REASON_BUSY || c.err.State.Holders[0].Owner != "holder" {
			t.Fatalf("a try ended with %+v", c.err)
		}
	}
	if w.ops[store.Create] > 0 || w.listings > 2 {
		t.Errorf("fifty tries cost %+v", w.calls)
	}
	holder.release()
	w.RunFor(20 * ms)
	if c := try(1)[0]; c.grant == nil {
		t.Errorf("a try on the free name ended with %v", c.err)
	}
}

func TestTryDoesNotListALongQueueOrANameThatWasFreedHere(t *testing.T) {
	for _, waiters := range []int{0, 100} {
		w := newWorld(1, 1, 0)
		try := func() {
			w.open(0, &request{Name: "a", Wait: span(0)})
			w.RunFor(20 * ms)
		}
		holder := w.open(0, &request{Name: "a"})
		for range waiters {
			w.open(0, &request{Name: "a"})
		}
		try()
		if waiters == 0 {
			holder.release()
			w.RunFor(20 * ms)
		}
		w.calls = calls{}
		if try(); w.listings > 0 {
			t.Errorf("with %d waiters, a try cost %+v", waiters, w.calls)
		}
	}
}

func TestFloodOfNewNamesIsSweptAsItComes(t *testing.T) {
	w := newWorld(1, 1, 0)
	idle := len(w.zk.Paths())
	lockAll := func(first, count int) {
		for i := range count {
			c := w.open(0, &request{Name: fmt.Sprint(first + i)})
			c.onMessage = func() { w.After(0, c.release) }
		}
		w.RunFor(15 * ms)
	}
	lockAll(-1, 1)
	lockAll(-1, 1)
	for round := range 40 {
		lockAll(round*250, 250)
	}
	if left := len(w.zk.Paths()) - idle; left > 2000 {
		t.Errorf("%d directories of 10,000 are left", left)
	}
	reused, _ := w.layout.Dir("-1")
	if _, err := w.zk.Get(reused.Path); err != nil {
		t.Errorf("the directory of a name that was used twice: %v", err)
	}
}

// loop has clients lock a name each, over and over, with a pause before each message. It returns the
// time from each request to its grant.
func (w *world) loop(clients int, pause func() time.Duration, duration time.Duration) (waits []time.Duration) {
	const turnaround = ms / 20
	var cycle func(name string)
	cycle = func(name string) {
		c := w.open(0, &request{Name: name})
		c.onMessage = func() {
			if c.released {
				w.After(turnaround+pause(), func() { cycle(name) })
				return
			}
			waits = append(waits, w.Now()-c.sent[0])
			w.After(turnaround+pause(), c.release)
		}
	}
	for i := range clients {
		w.After(time.Duration(i)*ms, func() { cycle(fmt.Sprint(i)) })
	}
	w.RunFor(duration)
	return waits
}

func TestClientsInATightLoopShareEveryMulti(t *testing.T) {
	const clients = 8
	w := newWorld(1, 1, 0)
	w.calls, w.steadyLatency = calls{}, ms
	cycles := len(w.loop(clients, func() time.Duration { return 0 }, time.Second))
	if perMulti := float64(2*cycles) / float64(w.multis); perMulti < clients-0.5 {
		t.Errorf("a Multi carried %.1f writes", perMulti)
	}
}

func TestClientsThatDoNotComeBackAreSeldomWaitedFor(t *testing.T) {
	for _, clients := range []int{1, 8, 64} {
		w := newWorld(1, 1, 0)
		w.steadyLatency = ms
		waits := w.loop(clients, func() time.Duration { return time.Duration(w.random.Int64N(int64(40 * ms))) }, 20*time.Second)
		late := 0
		for _, wait := range waits {
			if wait > 2*ms { // the Multi in flight, and its own
				late++
			}
		}
		if late*100 > len(waits) {
			t.Errorf("%d of %d requests of %d clients were held back", late, len(waits), clients)
		}
	}
}

func TestDurableLeaseOnAnUnusedNameTakesOneMulti(t *testing.T) {
	w := newWorld(1, 1, 0)
	for _, name := range []string{"new", "used before"} {
		w.calls = calls{}
		c := w.open(0, &request{Name: "a", Ttl: span(2 * time.Hour), LeaseId: leaseID(len(name))})
		if w.RunFor(20 * ms); c.grant == nil || w.multis != 1 || w.gets+w.listings > 0 {
			t.Fatalf("a name that is %s was granted as %v, and cost %+v", name, c.grant, w.calls)
		}
		c.release()
		w.RunFor(20 * ms)
	}
}

func TestNamesThatOneBrokerReusesAreSweptWithoutReading(t *testing.T) {
	w := newWorld(1, 1, 0)
	idle := len(w.zk.Paths())
	w.calls = calls{}
	for range 3 {
		for i := range 100 {
			w.After(20*ms, w.open(0, &request{Name: fmt.Sprint(i)}).release)
		}
		w.RunFor(300 * ms)
	}
	if w.RunFor(5 * time.Second); len(w.zk.Paths()) > idle || w.gets+w.listings > 0 {
		t.Errorf("%d znodes are left, at a cost of %+v", len(w.zk.Paths())-idle, w.calls)
	}
}

func TestDurableLeasesOnUnusedNamesAreSweptWithoutReading(t *testing.T) {
	for _, held := range []time.Duration{20 * ms, 3 * time.Second} {
		w := newWorld(1, 1, 0)
		idle := len(w.zk.Paths())
		w.calls = calls{}
		for i := range 100 {
			w.After(held, w.open(0, &request{Name: fmt.Sprint(i), Ttl: span(2 * time.Hour)}).release)
		}
		if w.RunFor(held + 4*time.Second); len(w.zk.Paths()) > idle || w.gets+w.listings > 0 {
			t.Errorf("after holds of %v, %d znodes are left, at a cost of %+v", held, len(w.zk.Paths())-idle, w.calls)
		}
	}
}

// A broker guesses that the directories which it has used lately are still there.
func TestScanForOrphansLeavesDirectoriesThatAreInUse(t *testing.T) {
	w := newWorld(1, 2, 0)
	for i := range 100 {
		for at := range w.brokers {
			c := w.open(at, &request{Name: fmt.Sprint(at)})
			w.RunFor(20 * ms)
			c.release()
		}
		if w.RunFor(200 * ms); i == 0 {
			w.calls = calls{}
		}
	}
	if w.listings < layout.Buckets || w.ops[store.Create] != 2*99 {
		t.Errorf("99 cycles on each broker, and a scan, cost %+v", w.calls)
	}
}

func TestFewWrongGuessesInABacklogCostFewRepeats(t *testing.T) {
	const requests, oneIn = 5000, 100
	w := newWorld(1, 2, 0)
	for i := 0; i < requests; i += oneIn {
		w.open(1, &request{Name: fmt.Sprint(i)})
	}
	w.RunFor(100 * ms)
	w.calls = calls{}
	for i := range requests {
		w.open(0, &request{Name: fmt.Sprint(i)})
	}
	w.RunFor(time.Second)
	if perRequest := float64(w.ops[store.Create]) / requests; perRequest < 2 || perRequest > 3.5 {
		t.Errorf("a request's two creates were sent as %.1f", perRequest)
	}
}
