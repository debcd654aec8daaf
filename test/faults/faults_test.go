package faults

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

// fault is one failure, from its start to its repair.
type fault struct {
	kind string
	// parts are what it works on. Faults that share none may overlap.
	parts  []string
	inject func(span time.Duration) error
	// span is drawn when the fault is planned, unless the fault needs a certain one.
	span time.Duration
}

// deck has every kind of fault, with targets drawn at random. Those that can stop all brokers at
// once are rarer, so that most faults meet clients at work.
func (c *cluster) deck(random *rand.Rand) []fault {
	rolling := fault{kind: "brokers restarted in turn", parts: []string{"broker 0", "broker 1", "broker 2"}}
	rolling.inject = func(time.Duration) error { return c.restartBrokersInTurn() }
	deck := append(c.zookeeperFaults(random), rolling, rolling)
	for range 5 {
		deck = append(deck, c.brokerFaults(random)...)
	}
	for range 3 {
		deck = append(deck, c.drainBehindCut(random))
	}
	deck = append(deck, c.partition(random), c.partition(random))
	for _, failure := range linkFailures {
		deck = append(deck, failure.on("links of a ZooKeeper server to its peers", "peer links", c.zookeeper.Links(pick(random, c.zookeeper.Nodes))...))
		for range 2 {
			host, other, broker := random.IntN(hostCount), random.IntN(hostCount), random.IntN(brokerCount)
			deck = append(deck,
				failure.on("links from a host to all brokers", fmt.Sprint("host ", host), c.hostLinks[host]...),
				failure.on("link from a host to one broker", fmt.Sprint("host ", other), pick(random, c.hostLinks[other])),
				failure.on("links from a broker to ZooKeeper", fmt.Sprint("uplinks of broker ", broker), c.uplinks[broker]...))
		}
	}
	return deck
}

func (c *cluster) brokerFaults(random *rand.Rand) []fault {
	onBroker := func(kind string, inject func(*harness.Broker, time.Duration) error) fault {
		i := random.IntN(brokerCount)
		return fault{kind: kind, parts: []string{fmt.Sprint("broker ", i)}, inject: func(span time.Duration) error {
			if !c.brokers[i].Running() {
				return fmt.Errorf("broker %d had died by itself", i)
			}
			return inject(c.brokers[i], span)
		}}
	}
	return []fault{
		onBroker("broker killed", func(b *harness.Broker, span time.Duration) error {
			b.Kill()
			time.Sleep(span)
			return b.Restart()
		}),
		onBroker("broker paused", func(b *harness.Broker, span time.Duration) error { return pause(b.Process, span) }),
		onBroker("broker drained", drainAndRestart),
	}
}

func pause(p *harness.Process, span time.Duration) error {
	p.Pause()
	time.Sleep(span)
	p.Continue()
	return nil
}

func drainAndRestart(b *harness.Broker, downFor time.Duration) error {
	if code, err := b.Terminate(); err != nil || code != 0 {
		return cmp.Or(err, fmt.Errorf("a drained broker exited with %d", code))
	}
	time.Sleep(downFor)
	return b.Restart()
}

func (c *cluster) restartBrokersInTurn() error {
	for _, b := range c.brokers {
		if err := cmp.Or(drainAndRestart(b, 0), b.AwaitServing()); err != nil {
			return err
		}
	}
	return nil
}

// linkFailure is a way in which a link fails. A reset at its end loses what was held back.
type linkFailure struct {
	name  string
	begin func(*harness.Proxy)
	reset bool
}

var cutThenReset = linkFailure{"cut, then reset", (*harness.Proxy).Cut, true}

var linkFailures = []linkFailure{
	{"delayed", func(p *harness.Proxy) { p.SetDelay(120 * time.Millisecond) }, false},
	{"cut, then healed", (*harness.Proxy).Cut, false},
	cutThenReset,
	{"losing replies", (*harness.Proxy).CutReplies, true},
	{"reset", nil, true},
}

func (failure linkFailure) on(kind, part string, links ...*harness.Proxy) fault {
	return fault{kind: kind + " " + failure.name, parts: []string{part}, inject: func(span time.Duration) error {
		failure.strike(links, span)
		return nil
	}}
}

func (failure linkFailure) strike(links []*harness.Proxy, span time.Duration) {
	if failure.begin != nil {
		for _, link := range links {
			failure.begin(link)
		}
		time.Sleep(span)
	}
	for _, link := range links {
		if failure.reset {
			link.Reset()
		}
		link.Heal()
	}
}

// The next two are pairs of faults that chance would seldom line up. Each leaves holders with a
// promise from a broker that cannot go on, and with no way to resume.

func (c *cluster) drainBehindCut(random *rand.Rand) fault {
	host, broker := random.IntN(hostCount), random.IntN(brokerCount)
	return fault{
		kind:  "broker drained while a host is cut off",
		parts: []string{fmt.Sprint("host ", host), fmt.Sprint("broker ", broker)},
		span:  shortSession,
		inject: func(span time.Duration) error {
			var cutOff sync.WaitGroup
			defer cutOff.Wait()
			cutOff.Go(func() { cutThenReset.strike(c.hostLinks[host], span) })
			return drainAndRestart(c.brokers[broker], 0)
		},
	}
}

func (c *cluster) partition(random *rand.Rand) fault {
	host, broker, node := random.IntN(hostCount), random.IntN(brokerCount), random.IntN(len(c.zookeeper.Nodes))
	links := slices.Concat(without(c.hostLinks[host], broker), without(c.uplinks[broker], node), c.zookeeper.Links(c.zookeeper.Nodes[node]))
	return fault{
		kind:  "a host, a broker and a ZooKeeper server parted from the rest",
		parts: []string{fmt.Sprint("host ", host), fmt.Sprint("uplinks of broker ", broker), "peer links"},
		span:  shortSession * 3 / 2,
		inject: func(span time.Duration) error {
			cutThenReset.strike(links, span)
			return nil
		},
	}
}

func without[T any](items []T, i int) []T { return slices.Concat(items[:i], items[i+1:]) }

func (c *cluster) zookeeperFaults(random *rand.Rand) []fault {
	nodes, parts := c.zookeeper.Nodes, []string{"ZooKeeper servers"}
	killed, paused, spared := pick(random, nodes), pick(random, nodes), random.IntN(len(nodes))
	return []fault{
		{kind: "ZooKeeper server killed", parts: parts, inject: func(span time.Duration) error { return killAndRestart(span, killed) }},
		{kind: "ZooKeeper server paused", parts: parts, inject: func(span time.Duration) error { return pause(paused.Process, span) }},
		{kind: "ZooKeeper leader killed", parts: parts, inject: func(span time.Duration) error {
			leader, err := c.zookeeper.Leader()
			if err != nil {
				return err
			}
			return killAndRestart(span, leader)
		}},
		{kind: "ZooKeeper quorum killed", parts: parts, inject: func(span time.Duration) error {
			return killAndRestart(span, without(nodes, spared)...)
		}},
		{kind: "ZooKeeper servers restarted in turn", parts: parts, inject: func(time.Duration) error {
			for _, node := range nodes {
				if err := killAndRestart(0, node); err != nil {
					return err
				}
			}
			return nil
		}},
	}
}

func killAndRestart(downFor time.Duration, nodes ...*harness.Node) error {
	for _, node := range nodes {
		node.Kill()
	}
	time.Sleep(downFor)
	for _, node := range nodes {
		if err := node.Restart(); err != nil {
			return err
		}
	}
	return nodes[0].AwaitServing()
}
