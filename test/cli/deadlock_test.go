package cli_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestNestedRunOfTheSameNameFails(t *testing.T) {
	t.Parallel()
	u, broker := withBroker(t)
	for inner, code := range map[string]int{
		"run x -- true":                      75,
		"run -q -E 0 x -- true":              75,
		"run -E 9 x -- true":                 9,
		"run y -- lockbroker run x -- true":  75,
		"acquire x --ttl 1h --lease-file f":  75,
		"run --addr ' $ADDR, ' -s x -- true": 75,
	} {
		failed := u.run("--owner outer x", "lockbroker "+strings.ReplaceAll(inner, "$ADDR", broker.Addr())).exits(code)
		failed.complained("deadlock")
		failed.complained("outer")
	}
}

func TestOppositeOrdersCostOneRun(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	const together = "until [ -e a -a -e b ]; do sleep 0.05; done; "
	var codes []int
	for _, run := range []process{
		u.run("a", "touch a; "+together+"lockbroker run b -- true"),
		u.run("b", "touch b; "+together+"lockbroker run a -- true"),
	} {
		code, err := run.Wait()
		must(t, err)
		codes = append(codes, code)
	}
	if slices.Sort(codes); !slices.Equal(codes, []int{0, 75}) {
		t.Errorf("the exit codes were %v", codes)
	}
}

func TestNestedRunThatCanSucceedIsNotFailed(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	const pastDetection = "sleep 3"
	downgrading := u.run("--downgrade-fd 3 y", "lockbroker run -s y -- echo read & "+pastDetection+"; echo >&3; wait")

	// Two in-memory brokers give the same tokens, so only the address tells their locks apart.
	one, two := harness.StartDev(t), harness.StartDev(t)
	holder, _ := newUser(t, two.Addr()).hold("x")
	elsewhere := newUser(t, one.Addr()).run("x", "lockbroker run --addr "+two.Addr()+" x -- true")

	u.run("x", "setsid -f lockbroker run x -- touch later >log 2>&1; "+pastDetection).exits(0)
	harness.Eventually(t, "the daemon to get the lock", func() bool { return u.shell("ls").exits(0).Stdout() == "later\nlog\n" })
	downgrading.exits(0).printed("read\n")
	holder.stop()
	elsewhere.exits(0)
}

func TestInspectFollowsTheChain(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	first, _ := u.hold("a")
	u.hold("--owner last c")
	u.start("run --owner middle b -- lockbroker run c -- true")
	u.awaitWaiters("c", 1)
	u.start("run --owner start a -- lockbroker run b -- true")
	u.awaitWaiters("a", 1)
	time.Sleep(2 * time.Second)
	first.stop()
	harness.EventuallyEqual(t, "the chain's length", 2, func() int { return len(u.inspect("a").Chain) })

	u.start("inspect a").exits(0).matched(`WAITED +HELD .*\nholder .* start\nChain of waits:\n` +
		`  a is held by start \(\S+\), which has waited \S+ for b\n` +
		`    b is held by middle \(\S+\), which has waited \S+ for c\n` +
		`      c is held by last \(\S+\)\n$`)
	lock := u.inspect("a")
	if start, last := lock.Holders[0], lock.Chain[1].Holders[0]; start.Waited < 1.9 || start.Held > last.Held-1.9 {
		t.Errorf("waited and held are not apart: %+v and %+v", start, last)
	}
}
