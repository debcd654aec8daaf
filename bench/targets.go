package main

import (
	"fmt"
	"slices"
	"strings"
)

// figure is one of a round's numbers.
type figure struct {
	of            func(round) float64
	format        string
	lowerIsBetter bool
}

var (
	offered     = figure{of: func(r round) float64 { return r.offered }, format: "%.0f/s"}
	rate        = figure{of: func(r round) float64 { return r.rate }, format: "%.0f/s"}
	p50         = figure{of: func(r round) float64 { return r.p50 }, format: "%.2f ms", lowerIsBetter: true}
	p99         = figure{of: func(r round) float64 { return r.p99 }, format: "%.2f ms", lowerIsBetter: true}
	storeCPU    = figure{of: func(r round) float64 { return r.storeCPU }}
	brokerCPU   = figure{of: func(r round) float64 { return r.brokerCPU }}
	clientCPU   = figure{of: func(r round) float64 { return r.clientCPU }}
	leastServed = figure{of: func(r round) float64 { return r.leastServed }}
	sweep       = figure{of: func(r round) float64 { return r.sweep }}
)

// target is a ratio that lockbroker's figure should bear to the best of its rivals'.
type target struct {
	label, workload, subject string
	rivals                   []string
	figure                   figure
	ratio                    float64 // the least, or the most if lower is better
	// proviso is something more that must hold, with words for what was found.
	proviso func(*entry) (string, bool)
}

var targets = []target{
	{"traffic", "traffic", goSDK, replicatedPeers, offered, 6, nil},
	{"traffic, against Redlock", "traffic", goSDK, []string{redlock}, offered, 2.5, nil},
	{"traffic, against one server", "traffic", goSDK, []string{oneRedis, postgres}, offered, 1, nil},
	{"traffic, one broker per client", "traffic-unrouted", goSDK, []string{etcd}, offered, 3, carriesOn},
	{"traffic at 500/s: p50 wait", "traffic-500", goSDK, []string{etcd}, p50, 0.7, nil},
	{"traffic at 500/s: p99 wait", "traffic-500", goSDK, []string{etcd}, p99, 0.7, nil},
	{"own", "own", goSDK, replicatedPeers, rate, 4, nil},
	{"fresh", "fresh", goSDK, replicatedPeers, rate, 3, sweepKeepsUp},
	{"hot", "hot", goSDK, replicatedPeers, rate, 10, nil},
	{"own, bare streams", "own-bare", goSDK, replicatedPeers, rate, 3.5, nil},
	{"hot, bare streams", "hot-bare", goSDK, replicatedPeers, rate, 8, nil},
	{"own, unary calls", "own-unary", goSDK, []string{etcd}, rate, 2, nil},
	{"hot, unary calls", "hot-unary", goSDK, []string{etcd}, rate, 2, nil},
	{"own, over HTTP", "own-http", goSDK, []string{etcd}, rate, 2, nil},
	{"hot, over HTTP", "hot-http", goSDK, []string{etcd}, rate, 2, nil},
	{"own, 16 sidecars", "sidecars-own", goSDK, []string{goZooKeeper}, rate, 0.85, nil},
	{"hot, 16 sidecars", "sidecars-hot", goSDK, []string{goZooKeeper}, rate, 0.85, nil},
	{"hot, fair, two brokers", "hot-2", goSDK, replicatedPeers, rate, 2, nil},
	{"hot, unfair, two brokers", "hot-2-unfair", goSDK, replicatedPeers, rate, 8, nobodyStarves},
	{"hot, unfair, four brokers", "hot-4-unfair", goSDK, replicatedPeers, rate, 8, nobodyStarves},
	{"solo: p50 acquire", "solo", goSDK, replicatedPeers, p50, 1.1, nil},
	{"own: p99 acquire", "own", goSDK, replicatedPeers, p99, 0.5, nil},
	{"own from Python", "own", pythonSDK, []string{kazoo}, rate, 2, nil},
	{"hot from Python", "hot", pythonSDK, []string{kazoo}, rate, 2, nil},
	{"own from Java", "own", javaSDK, []string{curator}, rate, 2, nil},
	{"hot from Java", "hot", javaSDK, []string{curator}, rate, 2, nil},
	{"shared", "shared", goSDK, []string{curator}, rate, 2, nil},
	{"semaphore", "semaphore", goSDK, []string{curator}, rate, 2, nil},
	{"several", "several", goSDK, []string{curator}, rate, 2, nil},
	{"shared from Java", "shared", javaSDK, []string{curator}, rate, 2, nil},
	{"semaphore from Java", "semaphore", javaSDK, []string{curator}, rate, 2, nil},
	{"several from Java", "several", javaSDK, []string{curator}, rate, 2, nil},
	{"run: p50 of the command", "run", goSDK, []string{etcd}, p50, 1, nil},
	{"own with metrics", "own", withMetrics, []string{goSDK}, rate, 0.97, nil},
}

// carriesOn wants four fifths of the best rate to be carried while more than that is offered.
func carriesOn(e *entry) (string, bool) {
	return fmt.Sprintf("carried %.0f/s of %.0f/s", e.overloaded.rate, e.overloaded.offered), e.overloaded.rate >= 0.8*e.median(offered)
}

// sweepKeepsUp allows a second beyond the time for which a directory is meant to linger.
func sweepKeepsUp(e *entry) (string, bool) {
	seconds := e.median(sweep)
	return fmt.Sprintf("swept %.1f s after the round", seconds), seconds <= sweepLeadIn.Seconds()+1
}

// nobodyStarves wants a tenth of an equal share for every client, in every round.
func nobodyStarves(e *entry) (string, bool) {
	percent := leastServed.sorted(e.rounds)[0]
	return fmt.Sprintf("least served %.0f%%", percent), percent >= 10
}

// outcome is how a target fared in a run.
type outcome struct {
	target
	ours, best *entry
	met        bool
	remarks    []string
}

func (o outcome) measured() float64 { return o.ours.median(o.figure) / o.best.median(o.figure) }

// advantage turns a ratio of this target's figures into one for which more is better.
func (t target) advantage(ratio float64) float64 {
	if t.figure.lowerIsBetter {
		return 1 / ratio
	}
	return ratio
}

// judge returns false if the entries lack lockbroker or every one of its rivals.
func (t target) judge(entries []*entry) (outcome, bool) {
	w := workloadNamed(t.workload)
	o := outcome{target: t, ours: find(entries, w, t.subject)}
	var absent []string
	o.best, absent = best(entries, w, t.rivals, t.figure)
	if o.ours == nil || o.best == nil {
		return o, false
	}
	o.met = t.advantage(o.measured()) >= t.advantage(t.ratio)
	if t.proviso != nil {
		remark, holds := t.proviso(o.ours)
		o.met, o.remarks = o.met && holds, append(o.remarks, remark)
	}
	if len(absent) > 0 {
		o.remarks = append(o.remarks, "without "+strings.Join(absent, ", "))
	}
	return o, true
}

// best returns the rival with the best figure, if any, and those that were not measured.
func best(entries []*entry, w workload, rivals []string, f figure) (winner *entry, absent []string) {
	for _, name := range rivals {
		if e := find(entries, w.runBy(name), name); e == nil {
			absent = append(absent, name)
		} else if winner == nil || (e.median(f) < winner.median(f)) == f.lowerIsBetter {
			winner = e
		}
	}
	return winner, absent
}

// sorted is the figure for each round, in rising order.
func (f figure) sorted(rounds []round) []float64 {
	var values []float64
	for _, r := range rounds {
		values = append(values, f.of(r))
	}
	slices.Sort(values)
	return values
}

func (f figure) median(rounds []round) float64 {
	values := f.sorted(rounds)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (e *entry) median(f figure) float64 { return f.median(e.rounds) }
