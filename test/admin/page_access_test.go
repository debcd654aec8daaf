//go:build packages

package admin

import (
	"context"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/metadata"

	"github.com/lockbroker/lockbroker/test/browser"
	"github.com/lockbroker/lockbroker/test/harness"
)

func TestPageShowsOnlyWhatTheCallerMayRead(t *testing.T) {
	t.Parallel()
	tokens := harness.TempFile(t, "worker "+workerToken+"\nreader "+readerToken)
	rules := harness.TempFile(t, `
- {identity: worker, allow: [acquire, read], prefix: ""}
- {identity: reader, allow: [read], prefix: team/}`)
	b, worker := oneBroker(t, "--tokens", tokens, "--rules", rules), asWorker(t)
	hold := func(name, owner string) *call { return b.openIn(worker, &request{Name: name, Owner: owner}).granted() }
	plans := hold("private/plans", "planner")
	b.holdMany(worker, "private/", 2863)
	open := hold("team/open", "member")
	names := append(b.holdMany(worker, "team/", 11), "team/open")
	// The chain goes from team/open through private/plans to team/0000, which would tell what the plans' holder awaits.
	b.awaits(worker, open, "private/plans")
	b.awaits(worker, plans, "team/0000")
	b.openIn(worker, &request{Name: "private/0001"}).queued()

	p := browser.Open(t)
	p.Go("http://anyone:" + readerToken + "@" + b.admin + "/#name=team/open")
	p.Shows(listedNames, names...)
	p.Shows("#partial, #names, #holders, #waiters, #contended a, #longest li:first-child a", "12|12|1|team/0000|team/open")
	p.Matches("#chain li", `^team/open0 waitingheld \d+s by memberhas waited \d+s for a lock that you may not read$`)
	for _, path := range []string{"/api/overview", "/api/overview?search=private&sort=age", "/api/lock?name=team/open"} {
		harness.Equal(t, "whether one who may read all is shown all", strings.Contains(b.get(path, bearer(workerToken)).body, "private"), true)
		r := b.get(path, bearer(readerToken))
		if r.status != http.StatusOK || strings.Contains(r.body, "private") {
			t.Errorf("at %s, the reader gets %d and %s", path, r.status, r.body)
		}
	}

	// A second search rewrites the address, which has a password in it here.
	p.Fill("#search", "open")
	p.Shows(listedNames, "team/open")
	p.Fill("#search", "private")
	p.Shows("#state, #problem, #count, #no-locks", "Live|0 of 12 locks|No lock matches.")
	for _, name := range []string{"private/plans", "private/unused"} {
		harness.Equal(t, "the status for "+name, b.get("/api/lock?name="+name, bearer(readerToken)).status, http.StatusForbidden)
	}
	p.Eval(`location.hash = "name=private/plans"`)
	p.Shows("#state, #problem, #summary, #queue li", `Live|No rule lets "reader" read this name.`)

	named := b.get("/", bearer(readerToken), func(r *http.Request) { r.Host = "locks.example" })
	harness.Equal(t, "the status under any host name, with a token", named.status, http.StatusOK)
}

func TestPageAsksForAPasswordOnlyWhenToldTo(t *testing.T) {
	t.Parallel()
	const newToken, worker = "renewed-SECRET-0123456789", "worker " + workerToken + "\n"
	const workerRule = `- {identity: worker, allow: [acquire], prefix: ""}` + "\n"
	tokens := harness.TempFile(t, worker+"reader "+readerToken)
	rules := harness.TempFile(t, workerRule+"- {identity: reader, allow: [read], prefix: team/}")
	b := oneBroker(t, "--tokens", tokens, "--rules", rules)
	b.openIn(asWorker(t), &request{Name: "team/job", Owner: "member"}).granted()
	p := browser.Open(t)
	dialogs := p.AnswerDialogs(readerToken)
	p.Go(b.url + "/#name=team/job")
	p.Shows("#state, "+queuedOwners, "Live|member")
	const remains = `/team\/job|member/.test(document.documentElement.outerHTML)`

	must(t, os.WriteFile(tokens, []byte(worker+"reader "+newToken), 0o600))
	p.Shows("#state, #problem-text, #sign-in", "Signed out|The bearer token is not known.|Sign in again")
	p.Finds(remains, "false")
	time.Sleep(2500 * time.Millisecond) // a refresh would have come by now
	harness.Equal(t, "the dialogs", dialogs.Opened.Load(), 1)
	// One refusal is from before the first dialog, and the page had two questions under way at most.
	harness.Equal(t, "whether the page has stopped asking", strings.Count(b.Stderr(), "caller refused") <= 3, true)

	dialogs.Password.Store(newToken)
	p.Click("#sign-in")
	p.Shows("#state, "+queuedOwners, "Live|member")
	harness.Equal(t, "the dialogs", dialogs.Opened.Load(), 2)

	must(t, os.WriteFile(rules, []byte(workerRule), 0o600))
	p.Shows("#state, #problem-text", `No access|No rule lets "reader" read.`)
	p.Finds(remains, "false")
}

func asWorker(t *testing.T) context.Context {
	return metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+workerToken)
}
