package faults

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

const shortSession = 2 * time.Second

func TestRandomFaults(t *testing.T) {
	t.Parallel()
	seed := cmp.Or(*seedFlag, rand.Uint64N(1e9)+1)
	t.Logf("make faults SEED=%d FAULTS=%d", seed, *faultsFlag)
	random := rand.New(rand.NewPCG(seed, seed))

	// A server that is cut off from its peers goes on answering for 3 s, which outlasts a session.
	zookeeper := harness.StartZooKeeper(t, harness.ZooKeeperOptions{Nodes: 3, TickTime: 200 * time.Millisecond, SyncLimit: 15, PeerProxies: true})
	c := startCluster(t, zookeeper, sessionTimeout(shortSession), "--drain-timeout=500ms")
	r := newRecorder(t)
	// The longest ttl is above the session's timeout, so its leases need no session.
	ttls := []time.Duration{500 * time.Millisecond, time.Second, 3 * time.Second}
	clients := startTraffic(r, c, workload{ttls: ttls, revokes: true, callers: 8}, seed)

	timeline := injectFaults(r, planFaults(c, random, *faultsFlag), random)
	// A busy machine gets less done between faults, so it is given more of them.
	for extra := 0; extra < 8 && len(r.shortfalls(*faultsFlag)) > 0; extra++ {
		timeline = append(timeline, injectFaults(r, planFaults(c, random, 10), random)...)
	}
	clients.finish()
	defer keepEvidence(t, c, r, timeline)
	t.Logf("in %v:\n%s", r.now().Round(time.Second), r.report())

	must(t, r.history.Validate())
	if missing := r.shortfalls(*faultsFlag); len(missing) > 0 {
		t.Errorf("too little happened: %s", strings.Join(missing, "; "))
	}
	requireProgress(t, c)
	awaitNoLitter(t, zookeeper, c.root, brokerCount)
}

// requireProgress takes every kind of lock through every broker.
func requireProgress(t *testing.T, c *cluster) {
	for _, broker := range c.brokers {
		must(t, broker.AwaitServing())
		if _, crash, found := strings.Cut(broker.Stderr(), "\ngoroutine "); found {
			t.Errorf("a broker crashed: goroutine %.4000s", crash)
		}
		client := newClient(t, broker.Addr())
		for _, q := range requestKinds {
			harness.EventuallyEqual(t, fmt.Sprintf("a %s lock on %q", q.kind, q.names), nil, func() error {
				lease, err := q.send(patiently(t), client)
				if err != nil {
					return err
				}
				return lease.Release()
			})
		}
	}
}

// keepEvidence saves what it takes to study a failed run, as a seed does not repeat its timing.
func keepEvidence(t *testing.T, c *cluster, r *recorder, timeline []string) {
	if !t.Failed() {
		return
	}
	dir, err := os.MkdirTemp("", "lockbroker-faults-")
	must(t, err)
	events, err := json.Marshal(r.history)
	must(t, err)
	files := map[string]string{"history.json": string(events), "faults.log": strings.Join(timeline, "\n") + "\n"}
	for i, broker := range c.brokers {
		files[fmt.Sprintf("broker-%d.log", i)] = broker.Stderr()
	}
	for _, node := range c.zookeeper.Nodes {
		files[fmt.Sprintf("zookeeper-%d.log", node.ID)] = node.Stderr()
	}
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	t.Logf("the history, the faults and the logs are in %s", dir)
}
