package main

import (
	"net"
	"strings"

	"github.com/lockbroker/lockbroker/clientsdk/go/address"
	"github.com/lockbroker/lockbroker/server"
	"github.com/lockbroker/lockbroker/server/admin"
	"github.com/lockbroker/lockbroker/server/metrics"
)

type adminFlags struct {
	AdminListen string `group:"Monitoring" placeholder:"ADDR" help:"Serve /metrics, /livez, /readyz and a status page here, over HTTP."`
	Pprof       bool   `group:"Monitoring" help:"Also serve Go profiles there, under /debug/pprof/."`
}

// adminSite is what --admin-listen adds to a broker.
type adminSite struct {
	address address.Address
	pprof   bool
	metrics *metrics.Metrics
}

// newAdminSite returns nil if none is asked for.
func (f *adminFlags) newAdminSite(policy listenPolicy) (*adminSite, error) {
	if strings.TrimSpace(f.AdminListen) == "" {
		if f.Pprof {
			return nil, usageError("--pprof needs --admin-listen")
		}
		return nil, nil
	}
	addr, err := policy.parse("--admin-listen", f.AdminListen)
	if err != nil {
		return nil, err
	}
	return &adminSite{address: addr, pprof: f.Pprof, metrics: metrics.New(version())}, nil
}

func (a *adminSite) serve(listener net.Listener, s *server.Server, config server.Config) error {
	return admin.Serve(listener, admin.Config{
		Broker: s, Version: version(), Metrics: a.metrics.Handler(s), Guard: config.Guard, Logger: config.Logger,
		Local: a.address.IsLocal(), Pprof: a.pprof,
	})
}
