package cli_test

import (
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lockbroker/lockbroker/test/harness"
)

func (p process) matched(pattern string) {
	p.t.Helper()
	if !regexp.MustCompile(pattern).MatchString(p.Stdout()) {
		p.t.Fatalf("the output does not match %s\n%s", pattern, p.Logs())
	}
}

func TestHealth(t *testing.T) {
	t.Parallel()
	u, broker := withBroker(t)
	u.start("health").exits(0).printed("serving\n")
	u.start("health --json --addr", harness.FreeAddr()+", "+broker.Addr()).exits(0).printed(`{"serving":true}` + "\n")

	broker.Pause()
	u.start("health --json --timeout 0.3").exits(69).printed(`{"serving":false}` + "\n")
	for _, command := range []string{"list", "inspect x", "watch x", "check x 1", "revoke x", "leader x"} {
		u.start(command + " --timeout 0.2").exits(69).printed("").complained(broker.Addr())
	}
}

func TestListAndInspect(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.start("list --json").exits(0).printed("[]\n")
	u.start("inspect jobs/b").exits(0).prints("free")

	_, token := u.hold("--owner first jobs/b")
	u.hold("--permits 3 jobs/c")
	u.hold("jobs/e jobs/a jobs/d other")
	u.run("-s --owner second jobs/b", "true")
	u.awaitWaiters("jobs/b", 1)

	var names []string
	for _, lock := range decode[[]lockState](t, u.start("list jobs/ --json").exits(0).Stdout()) {
		names = append(names, lock.Name)
	}
	if want := []string{"jobs/a", "jobs/b", "jobs/c", "jobs/d", "jobs/e"}; !slices.Equal(names, want) {
		t.Errorf("listed %v, want %v", names, want)
	}
	u.start("list").exits(0).matched(`^NAME    KIND       HOLDERS  WAITERS  TOKEN +AGE +OWNER\n` +
		`jobs/a .*\n` +
		`jobs/b  lock       1        1        ` + token + ` +\S+ +first\n` +
		`jobs/c  semaphore  1/3      0 .*\n` +
		`(jobs/. .*\n){2}other .*\n$`)

	u.start("inspect jobs/b").exits(0).matched(`holder +exclusive +fair +` + token + ` .* first\nwaiter +shared +fair .* second\n$`)
	lock := u.inspect("jobs/b")
	if holder := lock.Holders[0]; lock.Kind != "lock" || holder.Token != token || holder.Owner != "first" ||
		holder.Mode != "exclusive" || holder.Policy != "fair" || lock.Waiters[0].Mode != "shared" {
		t.Errorf("inspect --json gave %+v", lock)
	}
}

func TestUsersTextCannotDriveTheTerminal(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	const text = "é\x1b[2J\u009b\u202e\n\t\x7f"
	const escaped = `é\x1b[2J\u009b\u202e\n\t\x7f`
	u.start("run --owner", text, "--campaign", text, text, "--", "sh", "-c", "echo ready; exec "+idle).prints("ready")

	for _, p := range []process{
		u.start("list").exits(0),
		u.start("inspect", text).exits(0),
		u.start("leader", text).exits(0),
		u.start("run -n --campaign v", text, "--", "true").exits(75),
	} {
		if output := p.Stdout() + p.Stderr(); strings.ContainsAny(output, "\x1b\u009b\u202e\t\x7f") || !strings.Contains(output, escaped) {
			t.Errorf("not escaped: %q", output)
		}
	}
	output := u.start("inspect --json", text).exits(0).Stdout()
	lock := decode[lockState](t, output)
	if strings.ContainsAny(output, "\x1b\u009b\u202e\t\x7f") || lock.Name != text || lock.Holders[0].Owner != text {
		t.Errorf("JSON should be exact and escaped: %q", output)
	}
}

func TestWatchOutlivesItsTimeoutAndItsBroker(t *testing.T) {
	t.Parallel()
	u, broker := withBroker(t)
	table := u.start("watch x").prints("free")
	lines := u.start("watch --json --timeout 4 x").prints("\n")
	timeoutPassed := time.After(4 * time.Second)
	holder, token := u.hold("x")
	table.prints(token)
	lines.prints(token)
	holder.stop()

	must(t, broker.Restart())
	must(t, broker.AwaitServing())
	<-timeoutPassed
	_, token = u.hold("x")
	lines.prints(token).Signal(syscall.SIGINT)
	for line := range strings.Lines(lines.exits(130).Stdout()) {
		if lock := decode[lockState](t, line); lock.Name != "x" {
			t.Errorf("unexpected line %q", line)
		}
	}
}

func TestCheckAndRevokeByToken(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.start("revoke x").exits(1).complained("nobody")
	first, firstToken := u.hold("-s x")
	second, secondToken := u.hold("-s x")
	u.start("check x", firstToken+"\r\n").exits(0).printed("current\n")
	u.start("check y", firstToken).exits(1).printed("not current\n")

	u.start("revoke x --token 1").exits(1)
	u.start("revoke x --json --token", firstToken).exits(0).printed(`{"name":"x","revoked":["` + firstToken + `"]}` + "\n")
	first.exits(76)
	u.start("check --json x", firstToken).exits(1).printed(`{"name":"x","fencing_token":"` + firstToken + `","current":false}` + "\n")
	u.start("check x", secondToken).exits(0)
	// An unset shell variable must not turn into "revoke everyone".
	u.start("revoke x --token", "").exits(64)
	second.stop()
}

func TestLeader(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.start("leader db").exits(1).printed("")
	follower := u.start("leader db --follow").prints("\n")

	first, token := u.hold("--campaign node-1:5432 db")
	u.run("--campaign node-2:5432 db", idle)
	u.awaitWaiters("db", 1)
	u.start("leader db").exits(0).printed("node-1:5432\n")
	answer := decode[struct{ Leader contender }](t, u.start("leader db --json").exits(0).Stdout())
	if answer.Leader.Value != "node-1:5432" || answer.Leader.Token != token {
		t.Errorf("leader --json gave %+v", answer)
	}

	follower.prints("node-1:5432\n")
	first.stop()
	follower.prints("node-2:5432\n")
}

func TestListFiltersAndSorts(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	for _, name := range []string{"b", "c", "a"} {
		u.hold(name)
	}
	for _, name := range []string{"a", "c", "c"} {
		u.run(name, "true")
	}
	u.awaitWaiters("a", 1)
	u.awaitWaiters("c", 2)
	for flags, want := range map[string]string{"--sort age": "bca", "--sort Waiters": "cab", "--awaited": "ac", "--awaited --sort age": "ca"} {
		names := ""
		for _, lock := range decode[[]lockState](t, u.start("list --json "+flags).exits(0).Stdout()) {
			names += lock.Name
		}
		harness.Equal(t, "list "+flags, names, want)
	}
}

func TestLongListShowsProgressOnlyOnATerminal(t *testing.T) {
	t.Parallel()
	u, _ := withBroker(t)
	u.shell(`for i in $(seq 8); do lockbroker acquire --ttl 1h --lease-file $i $(seq -f "$i/%g" 64) || exit; done`).exits(0)
	harness.Equal(t, "standard error", u.start("list").exits(0).Stderr(), "")
	u.openShell().types("lockbroker list --awaited\n").shows("500 names so far").shows("NAME")
}
