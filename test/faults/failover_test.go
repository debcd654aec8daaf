package faults

import (
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/test/harness"
)

const (
	// The holders of a row start apart, so that the failure meets them all over a heartbeat's period.
	holdersPerRow = 5
	holderStagger = lockbroker.DefaultTTL / 4 / holdersPerRow
	// observation outlasts the default session, and the tick by which ZooKeeper rounds it up.
	observation = 26 * time.Second
)

// failure is one row of the table.
type failure struct {
	name                           string
	unix, streamBound, ownEnsemble bool
	begin                          func(*scene)
	// repair, if set, follows the observation.
	repair     func(*scene)
	repairName string
}

var failures = []failure{
	{name: "Holder killed, over TCP", begin: killHolders},
	{name: "Holder killed, over a Unix socket", unix: true, begin: killHolders},
	{
		name:   "Holder paused",
		begin:  func(s *scene) { s.signalHolders(syscall.SIGSTOP) },
		repair: func(s *scene) { s.signalHolders(syscall.SIGCONT) }, repairName: "it is continued",
	},
	{name: "Holder silently cut off from all brokers", begin: func(s *scene) { cut(s.holderLinks) }},
	{name: "Stream-bound holder killed", streamBound: true, begin: killHolders},
	{name: "Stream-bound holder's broker killed", streamBound: true, begin: killBroker},
	{name: "Broker killed", begin: killBroker},
	{name: "Broker drained with SIGTERM", begin: func(s *scene) { s.broker.Signal(syscall.SIGTERM) }},
	{name: "Broker paused", begin: func(s *scene) { s.broker.Pause() }},
	{name: "Broker silently cut off from ZooKeeper", begin: func(s *scene) { cut(s.uplinks) }},
	{name: "Holder and broker killed together", begin: func(s *scene) {
		s.signalHolders(syscall.SIGSTOP)
		killBroker(s)
		killHolders(s)
	}},
	{name: "Holder's znode deleted by hand", begin: func(s *scene) {
		for _, znode := range s.znodes {
			must(s.t, s.conn.Delete(znode, -1))
		}
	}},
	{name: "Revoked, and the holder releases", begin: func(s *scene) {
		for _, name := range s.names {
			_, err := s.client.Revoke(patiently(s.t), name, 0)
			must(s.t, err)
		}
	}},
	{name: "ZooKeeper leader killed", ownEnsemble: true, begin: func(s *scene) { s.leader.Kill() }},
	{
		name: "ZooKeeper quorum lost", ownEnsemble: true,
		begin: func(s *scene) {
			s.zookeeper.Nodes[0].Kill()
			s.zookeeper.Nodes[1].Kill()
		},
		repair: func(s *scene) { must(s.t, killAndRestart(0, s.zookeeper.Nodes[:2]...)) }, repairName: "the servers are started again",
	},
}

func killHolders(s *scene) { s.signalHolders(syscall.SIGKILL) }

func killBroker(s *scene) { s.broker.Kill() }

func cut(links []*harness.Proxy) {
	for _, link := range links {
		link.Cut()
	}
}

func TestFailoverTimes(t *testing.T) {
	if !*failoverFlag {
		t.Skip("a measurement: make failover")
	}
	options := productionEnsemble
	options.Fsync = true
	shared := harness.StartZooKeeper(t, options)

	rows := make([]string, len(failures))
	var turn sync.Mutex // keeps one row's start-up out of another's first second
	var running sync.WaitGroup
	for i, f := range failures {
		running.Go(func() {
			t.Run(f.name, func(t *testing.T) {
				turn.Lock()
				endTurn := sync.OnceFunc(turn.Unlock)
				defer endTurn()
				zookeeper := shared
				if f.ownEnsemble {
					zookeeper = harness.StartZooKeeper(t, options)
				}
				s := setScene(t, zookeeper, f)
				s.began = time.Now()
				f.begin(s)
				time.AfterFunc(time.Second, endTurn)
				time.Sleep(observation)
				if f.repair != nil {
					s.repaired = time.Now()
					f.repair(s)
				}
				rows[i] = fmt.Sprintf("| %s | %s |\n", f.name, s.outcome())
			})
		})
	}
	running.Wait()
	fmt.Printf("\n| Failure | What the holder sees | When the next waiter is granted |\n|---|---|---|\n%s\n", strings.Join(rows, ""))
}
