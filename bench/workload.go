package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// naming is how clients choose what to lock.
type naming int

const (
	namePerClient naming = iota
	namePerCycle
	oneName
	// threeNames has each client take three at once, and share one with each neighbour.
	threeNames
	// skewedNames draws from skewedCount names by Zipf's law.
	skewedNames
	// drawnNames makes the workload an open loop: see arrivals.
	drawnNames
)

const skewedCount = 1000

// operation is what a client does in one cycle.
type operation int

const (
	lockAndRelease operation = iota
	tryAndRelease
	failingTry
	listHeld
	checkToken
	runCommand
)

// listedCount is how many locks are held while they are listed.
const listedCount = 1000

// workload is a number of clients that each repeat an operation, or that share a stream of arrivals.
type workload struct {
	name string
	// target is true of the workloads that the targets rest on. They get more and longer rounds.
	target     bool
	contenders []string

	clients     int
	connections int // default 4
	operation   operation
	calls       calls // 0 for a library
	naming      naming
	nameBytes   int
	readers     bool // seven clients in eight ask for a shared lock
	permits     int
	hold        time.Duration
	delay       time.Duration // added to each round trip to ZooKeeper

	// These are only for arrivals.
	rate        float64 // a second; 0 to search for the highest that is sustained
	rareNames   int     // default rareNames
	namesAtOnce int     // default 1

	// base names a workload that differs from this one only in the fields below, which mean nothing
	// to the peers. They run only that one, in rounds that alternate with this one's.
	base    string
	brokers int // default 3
	// unrouted gives each connection one broker, so that a name's contenders do not meet in one.
	unrouted bool
	// bare takes locks with the generated stub, and no SDK.
	bare        bool
	unfair, tls bool
	// heldElsewhere has another broker hold the lock that is checked.
	heldElsewhere bool
}

func (w workload) String() string { return w.name }

var (
	withPeers    = slices.Concat([]string{goSDK}, replicatedPeers)
	withAllPeers = slices.Concat([]string{goSDK}, peers)
	withGoPeers  = []string{goSDK, goZooKeeper, etcd}
	withCurator  = []string{goSDK, javaSDK, curator}
	withEtcd     = []string{goSDK, etcd}
	onZooKeeper  = []string{goSDK, goZooKeeper, curator}
	withAllSDKs  = slices.Concat([]string{goSDK, javaSDK, pythonSDK, asyncioSDK, nodeSDK}, peers)
	alone        = []string{goSDK}
)

var own = workload{name: "own", target: true, clients: 256, contenders: slices.Insert(slices.Clone(withAllSDKs), 1, withMetrics, bound)}

// traffic gives a workload the arrivals of a real service, where it does not say otherwise.
func traffic(w workload) workload {
	w.naming, w.clients, w.hold = drawnNames, cmp.Or(w.clients, 4), cmp.Or(w.hold, 2*time.Millisecond)
	return w
}

var workloads = []workload{
	traffic(workload{name: "traffic", target: true, contenders: slices.Insert(slices.Clone(withAllSDKs), 1, bound)}),
	traffic(workload{name: "traffic-unrouted", base: "traffic", target: true, unrouted: true, contenders: withEtcd}),
	traffic(workload{name: "traffic-unfair", base: "traffic", unfair: true, contenders: alone}),
	traffic(workload{name: "traffic-1-broker", base: "traffic", brokers: 1, contenders: alone}),
	traffic(workload{name: "traffic-5-brokers", base: "traffic", brokers: 5, contenders: alone}),
	traffic(workload{name: "traffic-500", target: true, rate: 500, contenders: withEtcd}),
	traffic(workload{name: "traffic-tries", operation: tryAndRelease, contenders: withEtcd}),
	traffic(workload{name: "traffic-shared", clients: 8, readers: true, contenders: []string{goSDK, curator}}),
	traffic(workload{name: "traffic-several", namesAtOnce: 3, contenders: []string{goSDK, curator}}),
	traffic(workload{name: "traffic-held", hold: 10 * time.Millisecond, contenders: []string{goSDK, etcd, postgres}}),
	traffic(workload{name: "traffic-10000-names", rareNames: 10_000, contenders: withGoPeers}),
	traffic(workload{name: "traffic-delayed", delay: 2 * time.Millisecond, contenders: onZooKeeper}),

	{name: "solo", target: true, clients: 1, contenders: withAllPeers},
	own,
	{name: "own-bare", base: "own", target: true, clients: 256, brokers: 1, bare: true, contenders: withPeers},
	{name: "tls", base: "own", clients: 256, tls: true, contenders: alone},
	{name: "hot", target: true, clients: 64, naming: oneName, contenders: withAllSDKs},
	{name: "hot-bare", base: "hot", target: true, clients: 64, naming: oneName, brokers: 1, bare: true, contenders: withPeers},
	{name: "hot-2", base: "hot", target: true, clients: 64, naming: oneName, brokers: 2, unrouted: true, contenders: withPeers},
	{name: "hot-2-unfair", base: "hot", target: true, clients: 64, naming: oneName, brokers: 2, unrouted: true, unfair: true, contenders: withPeers},
	{name: "hot-4-unfair", base: "hot", target: true, clients: 64, naming: oneName, brokers: 4, unrouted: true, unfair: true, contenders: withPeers},
	{name: "shared", target: true, clients: 64, naming: oneName, readers: true, contenders: withCurator},
	{name: "semaphore", target: true, clients: 64, naming: oneName, permits: 8, contenders: withCurator},
	{name: "several", target: true, clients: 64, naming: threeNames, contenders: withCurator},
	{name: "run", target: true, clients: 1, operation: runCommand, contenders: withEtcd},
	{name: "own-unary", target: true, clients: 256, calls: overGRPC, unrouted: true, contenders: withEtcd},
	{name: "hot-unary", target: true, clients: 64, naming: oneName, calls: overGRPC, unrouted: true, contenders: withEtcd},
	{name: "own-http", target: true, clients: 256, calls: overHTTP, contenders: withEtcd},
	{name: "hot-http", target: true, clients: 64, naming: oneName, calls: overHTTP, contenders: withEtcd},
	{name: "sidecars-own", target: true, clients: 16, connections: 16, brokers: 16, unrouted: true, contenders: withGoPeers},
	{name: "sidecars-hot", target: true, clients: 16, connections: 16, brokers: 16, unrouted: true, naming: oneName, contenders: withGoPeers},

	{name: "tries", clients: 64, naming: oneName, operation: failingTry, contenders: withEtcd},
	{name: "skewed", clients: 256, naming: skewedNames, hold: time.Millisecond, contenders: withGoPeers},
	{name: "own-8", clients: 8, contenders: withGoPeers},
	{name: "own-held", clients: 64, hold: 20 * time.Millisecond, contenders: withGoPeers},
	{name: "own-4096", clients: 4096, contenders: withGoPeers},
	{name: "waiters", clients: 10_000, naming: oneName, contenders: alone},
	{name: "long-names", clients: 256, nameBytes: 512, contenders: withGoPeers},
	{name: "list", clients: 1, operation: listHeld, contenders: alone},
	{name: "check", clients: 64, naming: oneName, operation: checkToken, contenders: alone},
	{name: "check-elsewhere", base: "check", clients: 64, naming: oneName, operation: checkToken, heldElsewhere: true, contenders: alone},
	{name: "solo-delayed", clients: 1, delay: 2 * time.Millisecond, contenders: onZooKeeper},
	{name: "own-delayed", clients: 256, delay: 2 * time.Millisecond, contenders: onZooKeeper},
	{name: "hot-delayed", clients: 64, naming: oneName, delay: 2 * time.Millisecond, contenders: onZooKeeper},

	// Last, because the peers leave their directories behind, for ZooKeeper to carry or reap.
	{name: "fresh", target: true, clients: 256, naming: namePerCycle, contenders: append(slices.Clip(withPeers), kazoo)},
}

func workloadNamed(name string) workload { return workloads[slices.Index(names(workloads), name)] }

// forPeers is the workload that the peers run in this one's place.
func (w workload) forPeers() workload {
	if w.base == "" {
		return w
	}
	return workloadNamed(w.base)
}

func (w workload) connectionCount() int { return min(w.clients, cmp.Or(w.connections, 4)) }

func (w workload) openLoop() bool { return w.naming == drawnNames }

// takesLocks is false if the clients only ask about them, or run a command.
func (w workload) takesLocks() bool {
	return w.operation == lockAndRelease || w.operation == tryAndRelease
}

// mostInFlight is how many requests to provide for, where each needs a session or a thread of its own.
func (w workload) mostInFlight() int {
	if w.openLoop() {
		return 1024
	}
	return w.clients
}

// seat is one client's part in a workload.
type seat struct {
	Connection int      `json:"connection"`
	Names      []string `json:"names"`
	Shared     bool     `json:"shared"`
}

func (w workload) seats() []seat {
	seats := make([]seat, w.clients)
	for i := range seats {
		names := []string{w.lockName(i)}
		switch w.naming {
		case oneName:
			names = []string{w.lockName(0)}
		case threeNames:
			names = []string{w.lockName(2 * i), w.lockName(2*i + 1), w.lockName(2*i + 2)}
		}
		seats[i] = seat{Connection: i % w.connectionCount(), Names: names, Shared: w.readers && i%8 != 0}
	}
	return seats
}

func (w workload) lockName(i int) string {
	name := fmt.Sprintf("%s-%04d", w.name, i)
	return name + strings.Repeat("x", max(0, w.nameBytes-len(name)))
}

var freshNames atomic.Int64

// picker returns what gives the i'th client the names for each of its cycles.
func (w workload) picker(i int, s seat) func() []string {
	switch w.naming {
	case namePerCycle:
		return func() []string { return []string{s.Names[0] + "-" + strconv.FormatInt(freshNames.Add(1), 10)} }
	case skewedNames:
		zipf := rand.NewZipf(rand.New(rand.NewPCG(uint64(i), 0)), 1.1, 1, skewedCount-1)
		return func() []string { return []string{w.lockName(int(zipf.Uint64()))} }
	default:
		return func() []string { return s.Names }
	}
}
