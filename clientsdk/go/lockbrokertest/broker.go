// Package lockbrokertest gives a program's own tests a broker, with no ZooKeeper.
package lockbrokertest

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
)

// Broker is a running lockbroker dev.
type Broker struct {
	// Address is for Options.Address, or LOCKBROKER_ADDR.
	Address string
	// Client is connected to it.
	Client *lockbroker.Client
}

// untilInputEnds runs a command until standard input closes, as it does even if the test is killed.
const untilInputEnds = `"$@" & exec >&-; read -r _; kill -9 $! 2>/dev/null; wait`

// Start runs lockbroker dev, from PATH, on a free port until the test ends. flags are added to its
// command line. It does not see the test's LOCKBROKER_ variables.
func Start(t testing.TB, flags ...string) *Broker {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("lockbrokertest: %v", err)
		}
	}
	program, err := exec.LookPath("lockbroker")
	check(err)
	command := exec.Command("/bin/sh", append([]string{"-c", untilInputEnds, "sh", program, "dev", "--listen", "127.0.0.1:0"}, flags...)...)
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "LOCKBROKER_") })
	var log strings.Builder
	command.Stderr = &log
	input, err := command.StdinPipe()
	check(err)
	output, err := command.StdoutPipe()
	check(err)
	check(command.Start())
	t.Cleanup(func() {
		_ = input.Close()
		_ = command.Wait()
		if t.Failed() {
			t.Logf("the log of lockbroker dev:\n%s", &log)
		}
	})

	b := &Broker{}
	if _, err := fmt.Fscanf(output, "listening on %s\n", &b.Address); err != nil {
		t.Fatalf("lockbrokertest: lockbroker dev did not start: %v", err)
	}
	b.Client, err = lockbroker.New(lockbroker.Options{Address: b.Address, IgnoreEnvironment: true})
	check(err)
	t.Cleanup(func() { _ = b.Client.Close() })
	return b
}
