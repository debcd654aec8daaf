package security

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-zookeeper/zk"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/test/harness"
)

func overwrite(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

func TestEverythingRotatesUnderLoadWithNoLoss(t *testing.T) {
	t.Parallel()
	s, ctx := startSecured(t), t.Context()
	old := s.authority.Issue("billing")
	oldOptions := lockbroker.Options{CertFile: old.CertFile, KeyFile: old.KeyFile}
	client := s.sdk(t, oldOptions)
	held, err := client.Acquire(ctx, "billing/held")
	must(t, err)
	var cycles atomic.Int64
	var stop atomic.Bool
	var load sync.WaitGroup
	defer load.Wait()
	defer stop.Store(true)
	for range 4 {
		load.Go(func() {
			for !stop.Load() {
				if err := client.Do(ctx, "billing/busy", func(context.Context, *lockbroker.Lease) error { return nil }); err != nil {
					t.Error(err)
					return
				}
				cycles.Add(1)
			}
		})
	}
	try := func(options lockbroker.Options, name string) error {
		fresh := s.sdk(t, options)
		defer fresh.Close()
		return fresh.Do(ctx, name, func(context.Context, *lockbroker.Lease) error { return nil }, lockbroker.WithWait(0))
	}

	// A certificate whose key has not arrived yet changes nothing.
	next := harness.NewAuthority(t)
	broker, user := next.Issue("broker"), next.Issue("billing")
	overwrite(t, s.certificate.CertFile, read(t, broker.CertFile))
	harness.Eventually(t, "the half rotation to be noticed", func() bool {
		must(t, try(oldOptions, "billing/new"))
		return strings.Contains(s.Stderr(), "keeping the previous content")
	})

	const newToken = "a-new-secret-0123456789"
	overwrite(t, s.certificate.KeyFile, read(t, broker.KeyFile))
	overwrite(t, s.clientCA, read(t, next.CertFile))
	overwrite(t, s.list, "payroll "+newToken)
	overwrite(t, s.rules+".new", rulesText+"- {identity: payroll, allow: acquire, prefix: payroll/}")
	must(t, os.Rename(s.rules+".new", s.rules))
	harness.Eventually(t, "the new files to take effect", func() bool {
		return try(lockbroker.Options{CAFile: next.CertFile, CertFile: user.CertFile, KeyFile: user.KeyFile}, "billing/new") == nil &&
			try(lockbroker.Options{CAFile: next.CertFile, TokenFile: harness.TempFile(t, newToken)}, "payroll/new") == nil
	})
	if err := try(lockbroker.Options{CAFile: next.CertFile, TokenFile: harness.TempFile(t, opsToken)}, "x"); !errors.Is(err, lockbroker.ErrDenied) {
		t.Errorf("a removed token: %v", err)
	}
	if oldOptions.CAFile = next.CertFile; try(oldOptions, "billing/new") == nil {
		t.Error("a certificate of the removed authority is accepted on a new connection")
	}

	before := cycles.Load()
	harness.Eventually(t, "the load to go on", func() bool { return cycles.Load() > before+100 })
	must(t, held.Release())
}

func TestBrokerReachesZooKeeperWithTLSAndKeepsOthersOut(t *testing.T) {
	t.Parallel()
	authority := harness.NewAuthority(t)
	zookeeper, secureAddr := harness.StartTLSZooKeeper(t, authority)
	c := authority.Issue("broker")
	withTLS := []string{"--zookeeper-ca", authority.CertFile, "--zookeeper-cert", c.CertFile, "--zookeeper-key", c.KeyFile, "--log-level", "debug"}
	digest := []string{"--zookeeper-digest-file", harness.TempFile(t, "lockbroker:password-0123456789\r\n")}
	broker := harness.StartServe(t, secureAddr, "/locks", append(withTLS, digest...)...)
	client, err := lockbroker.New(lockbroker.Options{Address: broker.Addr(), IgnoreEnvironment: true})
	must(t, err)
	defer client.Close()
	_, err = client.Acquire(t.Context(), "job")
	must(t, err)
	state, err := client.Inspect(t.Context(), "job")
	must(t, err)

	outsider := zookeeper.Connect(t)
	_, _, listErr := outsider.Children("/locks")
	_, createErr := outsider.Create(state.GetPath()+"/x", nil, 0, zk.WorldACL(zk.PermAll))
	for _, err := range []error{listErr, createErr, outsider.Delete(state.GetPath()+"/"+state.GetHolders()[0].GetZnode(), -1)} {
		if !errors.Is(err, zk.ErrNoAuth) {
			t.Errorf("an outsider got %v", err)
		}
	}

	refused := func(want, addr, root string, flags ...string) {
		t.Helper()
		other := harness.StartBroker(t, append([]string{"serve", "--zookeeper", addr, "--root", root}, flags...)...)
		harness.Eventually(t, "the log to say "+want, func() bool { return strings.Contains(other.Stderr(), want) })
		if harness.Serving(other.Addr()) {
			t.Errorf("it serves despite %q", want)
		}
	}
	refused("ACL does not allow it", secureAddr, "/locks", withTLS...)
	_, err = outsider.Create("/open", nil, 0, zk.WorldACL(zk.PermAll))
	must(t, err)
	refused("anyone may change /open", zookeeper.Addr(), "/open", digest...)
	refused("unknown authority", secureAddr, "/locks", "--zookeeper-tls")
	if strings.Contains(broker.Logs(), "0123456789") {
		t.Error("the password is in the log or the arguments")
	}
}
