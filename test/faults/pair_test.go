package faults

import (
	"cmp"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/test/harness"
)

// briefSession is soon waited out, yet survives the stalls of a busy machine.
const briefSession = 5 * time.Second

// pair is two brokers on one root. A test does its harm to the troubled one, or to its uplink.
type pair struct {
	t               *testing.T
	zookeeper       *harness.ZooKeeper
	conn            *zk.Conn
	root            string
	troubled, sound *harness.Broker
	uplink          *harness.Proxy
}

// startPair gives the troubled broker the session timeout and the flags.
func startPair(t *testing.T, session time.Duration, flags ...string) *pair {
	zookeeper := harness.SharedZooKeeper(t)
	p := &pair{t: t, zookeeper: zookeeper, conn: zookeeper.Connect(t), root: harness.UniqueRoot(t), uplink: harness.StartProxy(t, zookeeper.Addr())}
	p.troubled = harness.StartServe(t, p.uplink.Addr(), p.root, append(flags, sessionTimeout(session))...)
	p.sound = harness.StartServe(t, zookeeper.Addr(), p.root)
	return p
}

func (p *pair) queue(name string) []string { return queueOf(p.t, p.conn, p.root, name) }

func (p *pair) awaitQueueLength(name string, length int) {
	p.t.Helper()
	harness.EventuallyEqual(p.t, "the length of the queue", length, func() int { return len(p.queue(name)) })
}

// queueOf returns the paths of a name's holders and waiters, in order.
func queueOf(t *testing.T, conn *zk.Conn, root, name string) (paths []string) {
	dir, err := layout.Layout{Root: root}.Dir(name)
	must(t, err)
	children, _, err := conn.Children(dir.Path)
	if !errors.Is(err, zk.ErrNoNode) {
		must(t, err)
	}
	for _, child := range children {
		if child != layout.Gate {
			paths = append(paths, dir.Path+"/"+child)
		}
	}
	slices.SortFunc(paths, func(a, b string) int {
		x, _ := layout.SeqOf(a)
		y, _ := layout.SeqOf(b)
		return cmp.Compare(x, y)
	})
	return paths
}
