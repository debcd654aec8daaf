package main

import (
	"strconv"
	"sync/atomic"
)

// naming is how clients choose the name to lock.
type naming int

const (
	namePerClient naming = iota
	namePerCycle
	oneName
)

// workload is a number of clients that each acquire and release in a loop.
type workload struct {
	name    string
	clients int
	naming  naming
	// The other contenders have no brokers and one policy, and ignore these.
	brokers int
	unfair  bool
}

func (w workload) String() string { return w.name }

var own = workload{name: "own", clients: 256, naming: namePerClient, brokers: 1}

var workloads = []workload{
	{name: "solo", clients: 1, naming: namePerClient, brokers: 1},
	own,
	{name: "fresh", clients: 256, naming: namePerCycle, brokers: 1},
	{name: "hot", clients: 64, naming: oneName, brokers: 1},
	{name: "hot-2", clients: 64, naming: oneName, brokers: 2},
	{name: "hot-2-unfair", clients: 64, naming: oneName, brokers: 2, unfair: true},
	{name: "hot-4-unfair", clients: 64, naming: oneName, brokers: 4, unfair: true},
}

var freshNames atomic.Int64

// picker returns, for one round, what gives a client its next resource.
func (w workload) picker() func(client int) *resource {
	if w.naming == namePerCycle {
		return func(int) *resource { return &resource{name: w.name + "-" + strconv.FormatInt(freshNames.Add(1), 10)} }
	}
	count := w.clients
	if w.naming == oneName {
		count = 1
	}
	resources := make([]*resource, count)
	for i := range resources {
		resources[i] = &resource{name: w.name + "-" + strconv.Itoa(i)}
	}
	return func(client int) *resource { return resources[client%count] }
}
