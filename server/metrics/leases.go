package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/server/lease"
)

// A lock may be held for a round trip or for a nightly job.
var lockBuckets = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600, 14400}

// leases is a lease.Observer.
type leases struct {
	waits, holds, losses, resumes *counters
	waitTime, holdTime            prometheus.Histogram
}

func newLeases(f promauto.Factory) *leases {
	return &leases{
		waits: newCounters(f, "lockbroker_waits_total", "Requests that stopped waiting, by outcome.", "outcome",
			append(outcomesOf(
				pb.Reason_REASON_BUSY, pb.Reason_REASON_INVALID_REQUEST, pb.Reason_REASON_LIMIT_EXCEEDED,
				pb.Reason_REASON_NO_ZOOKEEPER, pb.Reason_REASON_BROKER_STOPPING, pb.Reason_REASON_SESSION_LOST,
				pb.Reason_REASON_KIND_MISMATCH, pb.Reason_REASON_LEASE_EXPIRED, pb.Reason_REASON_ZNODE_DELETED, pb.Reason_REASON_DENIED,
			), lease.Granted, lease.Cancelled, lease.Interrupted)...),
		holds: newCounters(f, "lockbroker_holds_total", "Holds that ended on this broker, by outcome.", "outcome",
			lease.Released, lease.Closed, lease.Moved, lease.Lost),
		losses: newCounters(f, "lockbroker_losses_total", "Holds that were lost, by reason.", "reason", outcomesOf(
			pb.Reason_REASON_LEASE_EXPIRED, pb.Reason_REASON_REVOKED, pb.Reason_REASON_ZNODE_DELETED, pb.Reason_REASON_SESSION_LOST,
			pb.Reason_REASON_NO_ZOOKEEPER, pb.Reason_REASON_BROKER_STOPPING, pb.Reason_REASON_INVALID_REQUEST, pb.Reason_REASON_LIMIT_EXCEEDED,
		)...),
		resumes: newCounters(f, "lockbroker_resumes_total", "Requests that came to continue an earlier stream.", "role", "holder", "waiter"),
		waitTime: f.NewHistogram(prometheus.HistogramOpts{
			Name: "lockbroker_wait_seconds", Help: "Time from a request to its grant.", Buckets: lockBuckets,
		}),
		holdTime: f.NewHistogram(prometheus.HistogramOpts{
			Name: "lockbroker_hold_seconds", Help: "Time from a grant to its release or loss.", Buckets: lockBuckets,
		}),
	}
}

func outcomesOf(reasons ...pb.Reason) (outcomes []lease.Outcome) {
	for _, reason := range reasons {
		outcomes = append(outcomes, lease.OutcomeOf(reason))
	}
	return outcomes
}

func (l *leases) Resumed(holder bool) {
	if holder {
		l.resumes.of("holder").Inc()
	} else {
		l.resumes.of("waiter").Inc()
	}
}

func (l *leases) WaitEnded(a lease.Account) {
	l.waits.of(a.Outcome).Inc()
	if a.Outcome == lease.Granted {
		l.waitTime.Observe(a.Duration.Seconds())
	}
}

func (l *leases) HoldEnded(a lease.Account) {
	l.holds.of(a.Outcome).Inc()
	if a.Outcome == lease.Lost {
		l.losses.of(lease.OutcomeOf(a.Loss)).Inc()
	}
	if a.Outcome != lease.Moved {
		l.holdTime.Observe(a.Duration.Seconds())
	}
}

// counters is a vector with one label, for use on the loop. It spares the vector's lock and hashing.
type counters struct {
	vector   *prometheus.CounterVec
	children map[lease.Outcome]prometheus.Counter
}

// newCounters exports the expected values from the start, since rate() misses a series' first step.
func newCounters(f promauto.Factory, name, help, label string, expected ...lease.Outcome) *counters {
	c := &counters{
		vector:   f.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label}),
		children: map[lease.Outcome]prometheus.Counter{},
	}
	for _, value := range expected {
		c.children[value] = c.vector.WithLabelValues(string(value))
	}
	return c
}

func (c *counters) of(value lease.Outcome) prometheus.Counter {
	if child, expected := c.children[value]; expected {
		return child
	}
	return c.vector.WithLabelValues(string(value))
}
