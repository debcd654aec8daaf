package faults

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/test/harness"
)

const (
	maxKiBPerLock = 24
	// With these, each lease sends a heartbeat every 5 s, the slowest that the SDK goes.
	scaleTTL     = scaleSession / 2
	scaleSession = 40 * time.Second
)

func TestScale(t *testing.T) {
	locks := *locksFlag
	if locks == 0 {
		t.Skip("a measurement: make scale")
	}
	// With no snapshot, a restart must read every transaction, those that end the sessions included.
	options := productionEnsemble
	options.Config = []string{"snapCount=100000000"}
	zookeeper, root := harness.StartZooKeeper(t, options), harness.UniqueRoot(t)
	broker := harness.StartServe(t, zookeeper.Addr(), root, sessionTimeout(scaleSession))
	client := newClient(t, broker.Addr())

	idle := residentKiB(t, broker)
	enough := func(done int) bool { return done < 4000 }
	probe(t, client, enough) // warms ZooKeeper's JIT up
	t.Logf("acquire with no locks held: %v", probe(t, client, enough))

	// A tenth first, to show whether the costs stay flat.
	var holders []holderProcess
	held := 0
	for i, total := range []int{locks / 10, locks} {
		job := holderJob{Address: broker.Addr(), Name: fmt.Sprintf("held/%d/", i), Count: total - held, TTL: scaleTTL, StreamBound: *boundFlag}
		holders, held = append(holders, holdMany(t, job)), total
		most := mostResidentKiB(t, broker)
		perLock := float64(most-idle) / float64(held)
		t.Logf("resident memory: %d MiB idle, at most %d MiB with %d held, %.1f KiB for each lock", idle>>10, most>>10, held, perLock)
		if held == locks && perLock > maxKiBPerLock {
			t.Errorf("the limit is %d KiB for each lock", maxKiBPerLock)
		}
		t.Logf("acquire with %d held: %v", held, probe(t, client, enough))
	}

	listing, listed := context.WithCancel(t.Context())
	go func() {
		defer listed()
		requireAllListed(t, client, locks)
	}()
	t.Logf("acquire during the listing: %v", probe(t, client, func(done int) bool { return done == 0 || listing.Err() == nil }))
	<-listing.Done()
	for _, holder := range holders {
		if loss, lost := holder.first("lost"); lost {
			t.Errorf("a lock was lost: %v", loss.Reason)
		}
		holder.Pause() // or it would look for another broker
	}

	broker.Kill()
	start := time.Now()
	harness.EventuallyEqual(t, "the ephemeral znodes to expire", 0, func() int { return zookeeper.Metric(t, "zk_ephemerals_count") })
	t.Logf("ZooKeeper had expired them %v after the kill", since(start))

	start = time.Now()
	must(t, killAndRestart(0, zookeeper.Nodes...))
	must(t, zookeeper.AwaitServing())
	t.Logf("all ZooKeeper servers were killed, and restarted from their logs in %v", since(start))
	if left := directories(t, zookeeper, root); left < locks {
		t.Errorf("only %d directories came back", left)
	}

	start = time.Now()
	second := harness.StartServe(t, zookeeper.Addr(), root)
	must(t, acquire(t, second.Addr(), "held/0/0", lockbroker.WithWait(0)).Release())
	harness.EventuallyEqual(t, "the directories to be swept", 0, func() int {
		time.Sleep(time.Second)
		return directories(t, zookeeper, root)
	})
	t.Logf("another broker had swept the directories %v after its start", since(start))
	awaitNoLitter(t, zookeeper, root, 1)
}

func holdMany(t *testing.T, job holderJob) holderProcess {
	start, holder := time.Now(), startHolder(t, job)
	for _, held := holder.first("held"); !held; _, held = holder.first("held") {
		if time.Sleep(100 * time.Millisecond); !holder.Running() {
			t.Fatal("the holder has died")
		}
	}
	t.Logf("took %d locks in %v", job.Count, since(start))
	return holder
}

// mostResidentKiB looks for long enough that every hold has its watch, and heartbeats have made their garbage.
func mostResidentKiB(t *testing.T, broker *harness.Broker) (most int) {
	for range 20 {
		time.Sleep(time.Second)
		most = max(most, residentKiB(t, broker))
	}
	return most
}

func since(start time.Time) time.Duration { return time.Since(start).Round(100 * time.Millisecond) }

// probe takes and releases new names, one at a time, and sums the times to acquire up.
func probe(t *testing.T, client *lockbroker.Client, more func(done int) bool) string {
	var times []time.Duration
	for more(len(times)) {
		start := time.Now()
		lease, err := client.Acquire(t.Context(), fmt.Sprint("probe/", start.UnixNano()))
		must(t, err)
		times = append(times, time.Since(start).Round(10*time.Microsecond))
		must(t, lease.Release())
	}
	slices.Sort(times)
	return fmt.Sprintf("median %v, p99 %v, of %d", times[len(times)/2], times[len(times)*99/100], len(times))
}

func requireAllListed(t *testing.T, client *lockbroker.Client, locks int) {
	start, seen := time.Now(), map[string]bool{}
	for lock, err := range client.List(t.Context(), "held/") {
		if err != nil || seen[lock.GetName()] || lock.GetHolderCount() != 1 {
			t.Errorf("after %d names, the listing gave %v, %v", len(seen), lock, err)
			return
		}
		seen[lock.GetName()] = true
	}
	if len(seen) != locks {
		t.Errorf("%d of %d locks were listed", len(seen), locks)
	}
	t.Logf("listed %d locks in %v", len(seen), since(start))
}

func residentKiB(t *testing.T, broker *harness.Broker) int {
	kib, err := harness.StatusKiB(broker.Pid(), "VmRSS")
	must(t, err)
	return kib
}

func directories(t *testing.T, zookeeper *harness.ZooKeeper, root string) (count int) {
	conn, err := harness.Dial(zookeeper.Addrs()...)
	must(t, err)
	defer conn.Close()
	for bucket := range layout.Buckets {
		_, stat, err := conn.Exists(layout.Layout{Root: root}.Bucket(bucket))
		must(t, err)
		count += int(stat.NumChildren)
	}
	return count
}
