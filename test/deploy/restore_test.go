//go:build packages

package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/test/harness"
)

// site is an ensemble whose data can be replaced.
type site struct {
	t         *testing.T
	zookeeper *harness.ZooKeeper
	// stores are the nodes' version-2 directories.
	stores []string
}

func newSite(t *testing.T) site {
	s := site{t: t, zookeeper: harness.StartZooKeeper(t, harness.ZooKeeperOptions{Nodes: 3, JVMFlags: []string{"-Dzookeeper.preAllocSize=64"}})}
	for _, node := range s.zookeeper.Nodes {
		config, err := node.Ask("conf")
		must(t, err)
		s.stores = append(s.stores, find(t, config, `(?m)^dataDir=(.*)`))
	}
	return s
}

// whileStopped restarts the ensemble, and calls change for each node while all are down.
func (s site) whileStopped(change func(node int, store string)) {
	for _, node := range s.zookeeper.Nodes {
		node.Kill()
	}
	for i, node := range s.zookeeper.Nodes {
		change(i, s.stores[i])
		must(s.t, node.Restart())
	}
	must(s.t, s.zookeeper.AwaitServing())
}

func (s site) serve(flags ...string) *harness.Broker {
	return harness.StartServe(s.t, s.zookeeper.Addr(), "/lockbroker", append(flags, "--session-timeout=4s")...)
}

// tokenAfter takes the lock so many times, and keeps it the last time.
func (s site) tokenAfter(broker *harness.Broker, grants int) int64 {
	client := connect(s.t, lockbroker.Options{Address: broker.Addr()})
	for {
		lease, err := client.Acquire(s.t.Context(), "job", lockbroker.WithWait(time.Minute))
		must(s.t, err)
		if grants--; grants == 0 {
			return lease.Token()
		}
		must(s.t, lease.Release())
	}
}

func TestTokensRiseAfterARestoreOrRebuild(t *testing.T) {
	t.Parallel()
	s, backup := newSite(t), t.TempDir()
	backupOf := func(node int) string { return filepath.Join(backup, fmt.Sprint(node)) }
	onNewBroker := func(grants int, flags ...string) int64 {
		broker := s.serve(flags...)
		defer broker.Kill()
		return s.tokenAfter(broker, grants)
	}

	// The backup has a holder in it, as a real one would.
	onNewBroker(1)
	s.whileStopped(func(node int, store string) { must(t, os.CopyFS(backupOf(node), os.DirFS(store))) })
	s.whileStopped(func(int, string) {})
	highest := onNewBroker(50)

	s.whileStopped(func(node int, store string) {
		must(t, os.RemoveAll(store))
		must(t, os.CopyFS(store, os.DirFS(backupOf(node))))
	})
	if token := onNewBroker(1); token > highest {
		t.Fatalf("a plain restore gave %d after %d, so there is nothing to remedy", token, highest)
	}
	restored := onNewBroker(1, fmt.Sprint("--token-floor=", highest))
	if restored <= highest {
		t.Fatalf("a restore with a floor gave %d after %d", restored, highest)
	}

	survivor := s.serve()
	s.whileStopped(func(_ int, store string) { must(t, os.RemoveAll(store)) })
	if rebuilt := s.tokenAfter(survivor, 1); rebuilt <= restored {
		t.Fatalf("a broker that survived a rebuild gave %d after %d", rebuilt, restored)
	}
}
