//go:build packages

package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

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

// tokenAfter takes the lock so many times on a new broker, which is killed under the last holder.
func (s site) tokenAfter(grants int) int64 {
	broker := harness.StartServe(s.t, s.zookeeper.Addr(), "/lockbroker", "--session-timeout=5s")
	defer broker.Kill()
	client := connect(s.t, lockbroker.Options{Address: broker.Addr()})
	for range grants - 1 {
		must(s.t, hold(s.t, client).Release())
	}
	return hold(s.t, client).Token()
}

func TestRaisingTheEpochKeepsTokensRisingAfterARestoreOrRebuild(t *testing.T) {
	t.Parallel()
	s, backup := newSite(t), t.TempDir()
	remedy := find(t, read(t, "docs/operations.md"), "(?s)```sh\n *(epoch=.*?)```")
	raiseEpoch := func(store string, token int64) {
		run(t, "", []string{"DATA_DIR=" + filepath.Dir(store), fmt.Sprint("TOKEN=", token)}, "sh", "-ec", remedy)
	}
	backupOf := func(node int) string { return filepath.Join(backup, fmt.Sprint(node)) }
	restore := func(node int, store string) {
		must(t, os.RemoveAll(store))
		must(t, os.CopyFS(store, os.DirFS(backupOf(node))))
	}

	// The backup has a holder in it, as a real one would.
	s.tokenAfter(1)
	s.whileStopped(func(node int, store string) { must(t, os.CopyFS(backupOf(node), os.DirFS(store))) })
	s.whileStopped(func(int, string) {})
	highest := s.tokenAfter(50)

	s.whileStopped(restore)
	if token := s.tokenAfter(1); token > highest {
		t.Fatalf("a plain restore gave %d after %d, so there is nothing to remedy", token, highest)
	}

	s.whileStopped(func(node int, store string) {
		restore(node, store)
		raiseEpoch(store, highest)
	})
	restored := s.tokenAfter(1)
	if restored <= highest {
		t.Fatalf("a restore with the remedy gave %d after %d", restored, highest)
	}

	s.whileStopped(func(_ int, store string) {
		must(t, os.RemoveAll(store))
		raiseEpoch(store, restored)
	})
	if rebuilt := s.tokenAfter(1); rebuilt <= restored {
		t.Fatalf("a rebuild with the remedy gave %d after %d", rebuilt, restored)
	}
}
