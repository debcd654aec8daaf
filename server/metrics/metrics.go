// Package metrics exports a broker's figures to Prometheus. No label ever holds a lock's name.
package metrics

import (
	"net/http"
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/lockbroker/lockbroker/server"
)

// Metrics are those of one broker.
type Metrics struct {
	registry *prometheus.Registry
}

// New returns metrics that are all zero.
func New(version string) *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promauto.With(m.registry).NewGauge(prometheus.GaugeOpts{
		Name: "lockbroker_build_info", Help: "Always 1. Its labels describe the binary.",
		ConstLabels: prometheus.Labels{"version": version, "goversion": runtime.Version()},
	}).Set(1)
	return m
}

// Instrument makes a server that is built from config report here. Its Store must be set.
func (m *Metrics) Instrument(config *server.Config) {
	factory := promauto.With(m.registry)
	config.Store = measuredStore{Store: config.Store, metrics: newZooKeeper(factory)}
	config.TimeTasks = true
	config.Observers = append(config.Observers, newLeases(factory))
}

// Handler answers scrapes for that server. Call it once.
func (m *Metrics) Handler(s *server.Server) http.Handler {
	m.registry.MustRegister(gauges(s.Stats))
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}
