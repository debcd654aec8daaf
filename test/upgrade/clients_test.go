package upgrade

import (
	"strings"
	"syscall"
	"testing"

	"github.com/lockbroker/lockbroker/test/harness"
)

func TestSDKWorksWithTheOtherVersionsBroker(t *testing.T) {
	bothWays(t, func(t *testing.T, sdk, broker version) {
		c := sdk.connect(t, broker.serve(t, harness.UniqueRoot(t), harness.FreeAddr()).Addr())
		for _, contest := range contend(c, c) {
			passOn(contest.holder, contest.waiter)
		}
		harness.Equal(t, "the names listed", len(c.start("list", fields{"prefix": "unfair"}).ok().Locks), 2)
		harness.Equal(t, "the leader", c.start("follow", fields{"name": "election"}).await("leader").Leader.Value, "b")
		c.start("acquire", fields{"name": "semaphore", "permits": 5}).fails("mismatch")
		c.start("acquire", fields{"name": "job", "shared": true, "unfair": true}).fails("invalid")
		c.start("acquire", fields{"name": "job", "ttl_ms": 1}).fails("limit")

		job := fields{"name": "job"}
		holder := c.hold(job, fields{"owner": "backup"})
		harness.Equal(t, "the owner in a busy answer", c.isBusy(job).Holders[0].Owner, "backup")
		harness.Equal(t, "the watched token", c.start("watch", job).await("state").Lock.Holders[0].Token, holder.token())
		c.start("acquire", job, fields{"wait_ms": 100}).fails("busy")
		cancelled, waiter := c.queue(job), c.queue(job)
		c.start("cancel", fields{"target": cancelled.id}).ok()
		cancelled.fails("cancelled")

		harness.Equal(t, "the revoked token", c.start("revoke", job).ok().Tokens[0], holder.token())
		holder.await("lost")
		holder.onLease("release").fails("lost")
		harness.Equal(t, "the next token is current", c.isCurrent("job", waiter.token()), true)
		harness.Equal(t, "the revoked token is current", c.isCurrent("job", holder.token()), false)
	})
}

func TestCommandLineWorksWithTheOtherVersionsBroker(t *testing.T) {
	bothWays(t, func(t *testing.T, cli, broker version) {
		addr := broker.serve(t, harness.UniqueRoot(t), harness.FreeAddr()).Addr()
		start := func(line string, more ...string) *harness.Process {
			return harness.StartProcess(t, harness.Command{
				Path: cli.binary, Args: append(strings.Fields(line), more...), Env: []string{"LOCKBROKER_ADDR=" + addr},
			})
		}
		ends := func(p *harness.Process, code int, says string) {
			t.Helper()
			got, err := p.Wait()
			must(t, err)
			if got != code || !strings.Contains(p.Stdout()+p.Stderr(), says) {
				t.Fatalf("exit code %d, want %d and %q\n%s", got, code, says, p.Logs())
			}
		}
		hold := func(args string) (*harness.Process, string) {
			p := start("run "+args+" -- sh -c", "echo $LOCKBROKER_FENCING_TOKEN; exec sleep 120")
			must(t, p.AwaitStdout("\n"))
			return p, strings.TrimSpace(p.Stdout())
		}

		ends(start("health"), 0, "serving")
		for _, args := range []string{"a", "--unfair a", "-s a", "a b", "--permits 2 pool"} {
			ends(start("run "+args+" -- sh -c", "echo ran; exit 3"), 3, "ran")
		}
		holder, token := hold("--owner backup job")
		ends(start("run -n job -- true"), 75, "backup")
		ends(start("list"), 0, token)
		ends(start("inspect job"), 0, token)
		ends(start("check job", token), 0, "current")
		must(t, start("watch job").AwaitStdout(token))
		waiter := start("run job -- echo next")
		ends(start("revoke job"), 0, token)
		ends(holder, 76, "revoked")
		ends(waiter, 0, "next")
		ends(start("check job", token), 1, "not current")

		leader, _ := hold("--campaign node-a db")
		ends(start("leader db"), 0, "node-a")
		leader.Signal(syscall.SIGTERM)
		ends(leader, 143, "")
	})
}
