package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"testing"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/test/harness"
)

func deployBrokers(s *stage, sc *scope, w workload) (*deployment, error) {
	return startBrokers(s, sc, w, s.profileDir != "")
}

func deployScrapedBrokers(s *stage, sc *scope, w workload) (*deployment, error) {
	d, err := startBrokers(s, sc, w, true)
	if err == nil {
		d.scraped = true
	}
	return d, err
}

// startBrokers puts serve processes, on a root of their own, where a peer's connections would be.
func startBrokers(s *stage, sc *scope, w workload, admin bool) (*deployment, error) {
	d, err := deployZooKeeper(s, sc, w)
	if err != nil {
		return nil, err
	}
	root, servers := "/lb-"+rand.Text()[:7], d.addrs
	flags := []string{"serve", "--root", root}
	if w.tls {
		authority := harness.NewAuthority(outsideTest{scope: sc})
		cert := authority.Issue("broker")
		d.caFile = authority.CertFile
		flags = append(flags, "--tls-cert", cert.CertFile, "--tls-key", cert.KeyFile)
	}

	start := func(server string) (string, error) {
		args := []string{"--zookeeper", server}
		if admin {
			addr := harness.FreeAddr()
			d.adminAddrs = append(d.adminAddrs, addr)
			args = append(args, "--admin-listen", addr)
		}
		if s.profileDir != "" {
			args = append(args, "--pprof")
		}
		broker, err := harness.LaunchBroker(append(flags, args...)...)
		if err != nil {
			return "", err
		}
		// A broker that stops in good order leaves no session or directory for later rounds to pay for.
		sc.onClose(func() { _, _ = broker.Terminate(); broker.Kill() })
		d.brokers = append(d.brokers, broker.Process)
		return broker.Addr(), awaitHealth(broker.Addr(), d.caFile)
	}
	addrs := make([]string, cmp.Or(w.brokers, 1))
	for i := range addrs {
		if addrs[i], err = start(servers[i]); err != nil {
			return nil, err
		}
	}
	d.addrs, d.holderAddr = spread(addrs, w.connectionCount()), addrs[0]
	d.awaitSweep = func() error { return awaitSweep(servers[0], root) }
	if w.heldElsewhere {
		d.holderAddr, err = start(servers[1])
	}
	return d, err
}

func awaitHealth(addr, caFile string) error {
	var sc scope
	defer sc.close()
	client, err := dialLockbroker(&sc, addr, caFile)
	if err != nil {
		return err
	}
	return harness.Poll("the broker to be healthy", func() (bool, error) { return client.Health(context.Background()) == nil, nil })
}

// awaitSweep waits until the directories of all names have been removed.
func awaitSweep(server, root string) error {
	conn, err := harness.Dial(server)
	if err != nil {
		return err
	}
	defer conn.Close()
	for i := range layout.Buckets {
		bucket := layout.Layout{Root: root}.Bucket(i)
		err := harness.Poll("the sweep of "+bucket, func() (bool, error) {
			_, stat, err := conn.Exists(bucket)
			return err == nil && stat.NumChildren == 0, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// outsideTest is as much of a test as the harness's certificate authority needs.
type outsideTest struct {
	testing.TB
	scope *scope
}

func (outsideTest) Helper()           {}
func (outsideTest) Fatal(args ...any) { panic(args) }

func (t outsideTest) TempDir() string {
	dir, err := tempDir(t.scope)
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func tempDir(sc *scope) (string, error) {
	dir, err := os.MkdirTemp("", "lockbroker-bench-")
	if err == nil {
		sc.onClose(func() { _ = os.RemoveAll(dir) })
	}
	return dir, err
}
