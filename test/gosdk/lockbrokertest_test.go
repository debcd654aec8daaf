package gosdk

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	lockbroker "github.com/lockbroker/lockbroker/clientsdk/go"
	"github.com/lockbroker/lockbroker/clientsdk/go/lockbrokertest"
	"github.com/lockbroker/lockbroker/test/harness"
)

func TestThrowawayBrokerEndsWithItsTest(t *testing.T) {
	t.Setenv("PATH", filepath.Dir(harness.Binary(t))+":"+os.Getenv("PATH"))
	t.Setenv("LOCKBROKER_MAX_TTL", "not for this broker")
	var address string
	t.Run("a user's test", func(t *testing.T) {
		broker := lockbrokertest.Start(t)
		address = broker.Address
		lease, err := broker.Client.Acquire(t.Context(), "job")
		must(t, err)
		_, err = broker.Client.TryAcquire(t.Context(), "job")
		wantKind(t, err, lockbroker.ErrBusy)
		must(t, lease.Release())
	})
	wantEqual(t, harness.Serving(address), false)
}

func TestThrowawayBrokerEndsWithAKilledTest(t *testing.T) {
	const victimVariable = "GOSDK_VICTIM"
	if os.Getenv(victimVariable) != "" {
		fmt.Println(lockbrokertest.Start(t).Address)
		time.Sleep(patience)
		return
	}
	t.Parallel()
	self, err := os.Executable()
	must(t, err)
	victim := harness.StartProcess(t, harness.Command{
		Path: self, Args: []string{"-test.run=^" + t.Name() + "$"},
		Env: []string{victimVariable + "=1", "PATH=" + filepath.Dir(harness.Binary(t))},
	})
	must(t, victim.AwaitStdout("\n"))
	address := strings.TrimSpace(victim.Stdout())
	harness.Eventually(t, "the broker to serve", func() bool { return harness.Serving(address) })
	victim.Signal(syscall.SIGKILL) // not its group
	harness.Eventually(t, "the broker to end", func() bool { return !harness.Serving(address) })
}
