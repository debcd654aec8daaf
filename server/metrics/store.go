package metrics

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

type zooKeeper struct {
	batchSize                 prometheus.Histogram
	writeTime, readTime       prometheus.Observer
	disconnects, sessionsLost prometheus.Counter
}

func newZooKeeper(f promauto.Factory) *zooKeeper {
	latency := f.NewHistogramVec(prometheus.HistogramOpts{
		Name: "lockbroker_zookeeper_request_seconds", Help: "Time that ZooKeeper took to answer, by kind of request.",
		Buckets: []float64{.00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10},
	}, []string{"kind"})
	return &zooKeeper{
		batchSize: f.NewHistogram(prometheus.HistogramOpts{
			Name: "lockbroker_zookeeper_batch_operations", Help: "Operations in one write to ZooKeeper.",
			Buckets: prometheus.ExponentialBuckets(1, 2, 13),
		}),
		writeTime: latency.WithLabelValues("write"),
		readTime:  latency.WithLabelValues("read"),
		disconnects: f.NewCounter(prometheus.CounterOpts{
			Name: "lockbroker_zookeeper_disconnects_total", Help: "Connections to ZooKeeper that broke.",
		}),
		sessionsLost: f.NewCounter(prometheus.CounterOpts{
			Name: "lockbroker_zookeeper_sessions_lost_total", Help: "ZooKeeper sessions that expired or were given up.",
		}),
	}
}

type measuredStore struct {
	store.Store
	metrics *zooKeeper
}

func (m measuredStore) Open(l loop.Loop, listener store.Listener) store.Session {
	s := &measuredSession{Listener: listener, loop: l, metrics: m.metrics}
	s.Session = m.Store.Open(l, s)
	return s
}

// measuredSession stands between a session and its listener. Watches are not timed, as many of them
// share one read.
type measuredSession struct {
	store.Session
	store.Listener
	loop      loop.Loop
	metrics   *zooKeeper
	connected bool
}

func (s *measuredSession) Connected(h store.Handshake) {
	s.connected = true
	s.Listener.Connected(h)
}

func (s *measuredSession) Disconnected(cause error) {
	if s.connected {
		s.connected = false
		s.metrics.disconnects.Inc()
	}
	s.Listener.Disconnected(cause)
}

// Abandon is also how the engine answers an expiry.
func (s *measuredSession) Abandon() {
	s.metrics.sessionsLost.Inc()
	s.Session.Abandon()
}

func (s *measuredSession) Multi(ops []store.Op, done func([]store.Result, error)) {
	s.metrics.batchSize.Observe(float64(len(ops)))
	s.Session.Multi(ops, timed(s.loop, s.metrics.writeTime, done))
}

func (s *measuredSession) Get(path string, done func(store.Node, error)) {
	s.Session.Get(path, timed(s.loop, s.metrics.readTime, done))
}

func (s *measuredSession) Children(path string, done func([]string, error)) {
	s.Session.Children(path, timed(s.loop, s.metrics.readTime, done))
}

func timed[T any](l loop.Loop, latency prometheus.Observer, done func(T, error)) func(T, error) {
	start := l.Now()
	return func(result T, err error) {
		if !errors.Is(err, store.ErrDisconnected) { // that is no answer of ZooKeeper's
			latency.Observe((l.Now() - start).Seconds())
		}
		done(result, err)
	}
}
