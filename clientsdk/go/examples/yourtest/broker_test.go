// Package yourtest shows how a program's own tests get a broker, with no ZooKeeper.
package yourtest

import (
	"errors"
	"fmt"
	"os/exec"
	"testing"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

// startBroker runs lockbroker dev, from PATH, on a free port until the test ends.
func startBroker(t *testing.T) *lockbroker.Client {
	t.Helper()
	broker := exec.CommandContext(t.Context(), "lockbroker", "dev", "--listen", "127.0.0.1:0")
	output, err := broker.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := broker.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = broker.Wait() }) // The end of t.Context has killed it.

	var address string
	if _, err := fmt.Fscanf(output, "listening on %s\n", &address); err != nil {
		t.Fatal(err)
	}
	client, err := lockbroker.New(lockbroker.Options{Address: address, IgnoreEnvironment: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestOnlyOneJobRuns(t *testing.T) {
	client := startBroker(t)
	lease, err := client.Acquire(t.Context(), "job")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.TryAcquire(t.Context(), "job"); !errors.Is(err, lockbroker.ErrBusy) {
		t.Errorf("a second job got %v, want busy", err)
	}
	if err := lease.Release(); err != nil {
		t.Fatal(err)
	}
}
