package deploy

import (
	"context"
	"errors"
	"testing"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/test/harness"
)

const lockName = "billing/nightly"

// connect returns a client once a broker can grant.
func connect(t *testing.T, options lockbroker.Options) *lockbroker.Client {
	t.Helper()
	options.IgnoreEnvironment = true
	client, err := lockbroker.New(options)
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	harness.Eventually(t, "a broker at "+options.Address, func() bool { return client.Health(patient(t)) == nil })
	return client
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	t.Cleanup(cancel)
	return ctx
}

func hold(t *testing.T, client *lockbroker.Client) *lockbroker.Lease {
	t.Helper()
	lease, err := client.Acquire(patient(t), lockName)
	must(t, err)
	return lease
}

// keptLock is for just after a broker has died. Only a live one can promise beyond a ttl from now.
func keptLock(t *testing.T, lease *lockbroker.Lease, rival *lockbroker.Client) {
	t.Helper()
	beyondOldPromises := time.Now().Add(lockbroker.DefaultTTL)
	harness.Eventually(t, "the lease to be renewed", func() bool {
		must(t, lease.Err())
		return lease.Deadline().After(beyondOldPromises)
	})
	if _, err := rival.TryAcquire(patient(t), lockName); !errors.Is(err, lockbroker.ErrBusy) {
		t.Fatalf("a rival's try gave %v, want busy", err)
	}
	if current, err := rival.Check(patient(t), lockName, lease.Token()); !current {
		t.Fatalf("the holder's token is not current: %v", err)
	}
}
