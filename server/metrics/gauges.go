package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lockbroker/lockbroker/server"
)

// gauges reads the broker once for each scrape, and so costs nothing in between.
type gauges func() server.Stats

func (g gauges) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(g, out) }

func (g gauges) Collect(out chan<- prometheus.Metric) {
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
	}
	stats := g()
	ready := 0.0
	if stats.Ready {
		ready = 1
	}
	gauge("lockbroker_ready", "1 if the broker can grant, as /readyz says.", ready, nil)
	gauge("lockbroker_holders", "Requests that hold through this broker.", float64(stats.Holders), nil)
	gauge("lockbroker_waiters", "Requests that wait through this broker.", float64(stats.Waiters), nil)
	gauge("lockbroker_streams", "Open gRPC streams.", float64(stats.Streams), nil)
	gauge("lockbroker_streams_limit", "The value of --max-streams.", float64(stats.MaxStreams), nil)
	gauge("lockbroker_loop_longest_task_seconds", "The longest that one task has held up all others, in the last one to two minutes.",
		stats.LongestTask.Seconds(), nil)
	gauge("lockbroker_oldest_wait_seconds", "The longest present wait on this broker, elections apart.", stats.OldestWait.Seconds(), nil)
	gauge("lockbroker_oldest_hold_seconds", "The longest present hold on this broker, elections apart.", stats.OldestHold.Seconds(), nil)
	counters := func(name, help, label string, counts map[string]uint64) {
		for value, count := range counts {
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, prometheus.Labels{label: value}), prometheus.CounterValue, float64(count))
		}
	}
	counters("lockbroker_shed_total", "Work that was refused for overload, by class.", "class",
		map[string]uint64{"request": stats.ShedRequests, "query": stats.ShedQueries})
	counters("lockbroker_deadlocks_total", "Deadlocks, by whether a wait was failed to break them.", "outcome",
		map[string]uint64{"broken": stats.BrokenDeadlocks, "reported": stats.ReportedDeadlocks})

	working, leastProof := 0, time.Duration(0)
	for i, session := range stats.Sessions {
		if session.Working {
			working++
		}
		if i == 0 || session.ProofLeft < leastProof {
			leastProof = session.ProofLeft
		}
	}
	for state, count := range map[string]int{"up": working, "down": len(stats.Sessions) - working} {
		gauge("lockbroker_zookeeper_sessions", "ZooKeeper sessions. One is up while ZooKeeper confirms its writes.",
			float64(count), prometheus.Labels{"state": state})
	}
	gauge("lockbroker_zookeeper_sessions_limit", "The value of --max-sessions.", float64(stats.MaxSessions), nil)
	gauge("lockbroker_zookeeper_proof_seconds", "How much longer every session is certain to stay alive.", leastProof.Seconds(), nil)
}
