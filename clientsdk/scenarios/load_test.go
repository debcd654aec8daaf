//go:build scenarios

package scenarios

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

// gRPC hangs up after three pings that it finds too frequent, and clients ping every 10 s at most.
// This test comes first, so that its silence passes while the others run.
func TestSilentHold(t *testing.T) {
	link := harness.StartProxy(t, newScene(t, nil).broker(0))
	var holders []*lease
	for _, s := range scenes(t) {
		holders = append(holders, s.connect(link.Addr()).hold(request{TTLMS: ms(time.Hour)}))
	}
	link.Refuse() // so that no resume can hide a dropped connection
	silence := time.After(45 * time.Second)
	t.Parallel()
	<-silence
	for _, holder := range holders {
		holder.stillHolds()
		holder.release()
	}
}

// This one is not parallel, as it needs the processor. With SOAK=DURATION it holds for that long,
// with the default ttl. Otherwise it shares the machine with other tests, and its ttl allows for that.
func TestManyLocks(t *testing.T) {
	const locks, atOnce = 5000, 100
	hold, ttl := 3*time.Second, ms(time.Minute)
	if soak := os.Getenv("SOAK"); soak != "" {
		var err error
		if hold, err = time.ParseDuration(soak); err != nil {
			t.Fatalf("SOAK: %v", err)
		}
		ttl = nil
	}
	// Under the race detector, the broker would take most of the time.
	address := harness.FreeAddr()
	harness.StartProcess(t, harness.Command{
		Path: filepath.Join(harness.RepoRoot(), "bin/lockbroker"),
		Args: []string{"serve", "--zookeeper", harness.SharedZooKeeper(t).Addr(), "--listen", address, "--log-level", "error"},
	})
	harness.Eventually(t, "the broker to serve", func() bool { return harness.Serving(address) })
	for _, sdk := range sdks {
		t.Run(sdk.name, func(t *testing.T) {
			s := newScene(t, sdk)
			c := s.open(s.ownAdapter(), request{Address: address, TTLMS: ttl})
			forAll := func(start func(i int) *call) {
				calls := make([]*call, locks)
				for i := range locks + atOnce {
					if i >= atOnce {
						calls[i-atOnce].ok()
					}
					if i < locks {
						calls[i] = start(i)
					}
				}
			}
			leases := make([]*lease, locks)
			forAll(func(i int) *call {
				leases[i] = c.ask(request{Name: new(s.name + strconv.Itoa(i))})
				return leases[i].call
			})
			time.Sleep(hold)
			if threads, err := os.ReadDir("/proc/" + strconv.Itoa(c.adapter.process.Pid) + "/task"); err == nil {
				s.require(len(threads) < locks/10, "there is no thread per lock", len(threads))
			}
			forAll(func(i int) *call { return leases[i].start("release") }) // It fails after a loss.
		})
	}
}

func TestOneCounterForEveryLanguage(t *testing.T) {
	t.Parallel()
	const times, runs = 40, 8
	stage := newScene(t, nil)
	doomed := stage.ownBroker("--session-timeout", "6s")
	addresses := []string{doomed.Addr() + "," + stage.broker(0), stage.broker(0) + "," + doomed.Addr()}
	stage.prefer(addresses[0])
	counter := stage.file("counter", []byte("0"))
	count := func() int {
		text, _ := os.ReadFile(counter)
		n, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		return n
	}

	// Nobody starts until all have queued, so that the kill finds every language at work.
	parts := scenes(t)
	gate := parts[0].connect(stage.broker(0)).hold(request{Name: &stage.name})
	var counting []*call
	for _, s := range parts {
		for _, address := range addresses {
			counting = append(counting, s.connect(address).start("count", request{Name: &stage.name, File: counter, Times: times}))
		}
	}
	const increment = `n=$(cat "$0"); sleep 0.01; echo $((n + 1)) >"$0"`
	shell := harness.StartProcess(t, harness.Command{Path: "/bin/sh", Args: []string{
		"-c", `for _ in $(seq "$0"); do "$@" || exit; done`, strconv.Itoa(runs),
		harness.Binary(t), "run", "--addr", addresses[0], stage.name, "--", "sh", "-c", increment, counter,
	}})
	witness := parts[0].connect(stage.broker(0))
	harness.EventuallyEqual(t, "all to queue", len(counting)+1, func() int {
		return len(witness.start("inspect", request{Name: &stage.name}).ok().Lock.Waiters)
	})
	gate.release()

	want := len(counting)*times + runs
	for deadline := time.Now().Add(patience); count() <= len(counting) && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	doomed.Kill()
	if count() == want {
		t.Fatal("the counting was over before the kill")
	}
	// All of it may take longer than one step is allowed. A stall shows in the calls below.
	for last, since := 0, time.Now(); last < want && time.Since(since) < patience; time.Sleep(50 * time.Millisecond) {
		if now := count(); now > last {
			last, since = now, time.Now()
		}
	}
	for _, c := range counting {
		c.ok()
	}
	if code, err := shell.Wait(); code != 0 || err != nil {
		t.Fatalf("lockbroker run: exit code %d, %v", code, err)
	}
	if got := count(); got != want {
		t.Fatalf("the counter is %d after %d increments", got, want)
	}
}
