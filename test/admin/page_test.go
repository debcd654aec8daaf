//go:build packages

package admin

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/go-zookeeper/zk"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/browser"
	"github.com/lockbroker/lockbroker/test/harness"
)

var screenshots = flag.String("screenshots", "", "save pictures of the status page in this `directory`")

func TestPageShowsLocksLive(t *testing.T) {
	t.Parallel()
	a, b := twoBrokers(t)
	billing := a.crowd(1, 3, "billing", named("billing/invoice-run"))[0]
	a.crowd(3, 0, "web", func() *request { return &request{Name: "catalog/schema", Mode: pb.Mode_MODE_SHARED} })
	b.crowd(4, 2, "trainer", func() *request { return &request{Name: "gpu/pool", Permits: 4} })
	ledger := b.crowd(1, 0, "reconciler", named("ledger/accounts"))[0]
	b.crowd(1, 7, "checkout", func() *request { return &request{Name: "orders/sequence", Policy: pb.Policy_POLICY_UNFAIR} })
	rates := a.crowd(1, 0, "importer", named("rates/daily"))[0]
	a.crowd(1, 1, "scheduler", func() *request {
		return &request{Name: "scheduler/leader", Campaign: &pb.Campaign{Value: "node-1:8080"}}
	})
	for i, user := range []string{"1042", "2718", "3141", "9001"} {
		b.open(&request{Name: "users/" + user + "/export", Owner: fmt.Sprint("exporter-", i+1)}).granted()
	}
	_, err := b.api.AcquireLease(t.Context(), &pb.AcquireLeaseRequest{Name: "deploy/production", Owner: "ci-runner-1", Ttl: durationpb.New(15 * time.Minute)})
	must(t, err)
	a.awaits(t.Context(), billing, "ledger/accounts")
	b.awaits(t.Context(), ledger, "rates/daily")

	p := a.page("")
	p.Shows("#state, #partial, #names, #holders, #waiters", "Live|12|17|15")
	p.Shows("#contended li", "orders/sequence7 waiting|billing/invoice-run3 waiting|gpu/pool2 waiting|ledger/accounts1 waiting|rates/daily1 waiting")
	p.Shows("#locks .tag:not(.left)", "shared|+2|4 of 4|+3|unfair|election")
	p.Shows("#locks small", "waits for ledger/accounts|waits for rates/daily")
	p.Click(row("billing/invoice-run") + "a")
	p.Shows(queuedOwners, "billing-1|billing-2|billing-3|billing-4")
	p.Shows("#queue small", fmt.Sprint("token ", billing.grant.GetFencingToken()))

	const cards, arrows = "#chain li > p > a", `[...document.querySelectorAll("#chain path")].map(p => p.getTotalLength() > 20 && p.classList.contains("cycle"))`
	p.Shows("#chain figcaption, "+cards, "The chain of waits|billing/invoice-run|ledger/accounts|rates/daily")
	p.Matches("#chain .end", `held \d+s by importer-1`)
	p.Finds(arrows, "false,false")
	closing := a.awaits(t.Context(), rates, "ledger/accounts")
	p.Shows("#chain figcaption, #chain .cycle > p > a", "A cycle of waits, through 2 locks|ledger/accounts|rates/daily")
	p.Finds(arrows, "false,true,true")

	backgrounds := map[string]bool{}
	for _, scheme := range []string{"light", "dark"} {
		p.Prefer(scheme)
		if backgrounds[p.Eval("getComputedStyle(document.body).backgroundColor")] = true; *screenshots != "" {
			p.Shows("#state, #waiters", "Live|16")
			p.Photograph(filepath.Join(*screenshots, "status-"+scheme+".png"))
		}
	}
	harness.Equal(t, "the backgrounds of light and dark", len(backgrounds), 2)

	closing.cancel()
	a.awaits(t.Context(), rates, "rates/daily")
	p.Shows("#chain figcaption, #chain .cycle > p > a", "A cycle of waits, through 1 lock|rates/daily")
	billing.release()
	p.Shows("#chain, "+queuedOwners, "billing-2|billing-3|billing-4")
}

func TestPageFindsAndSortsEveryLock(t *testing.T) {
	t.Parallel()
	a, b := twoBrokers(t)
	// A name that is long, or not plain, cannot be read from its path.
	const long = "reports/" + "quarterly/" + "of every region and every product line/Zürich"
	b.crowd(1, 0, "cron", named("jobs/nightly"))
	time.Sleep(10 * time.Millisecond) // ZooKeeper's times are in milliseconds
	b.crowd(1, 2, "reporter", named(long))
	all := append(a.holdMany(t.Context(), "bulk/", 303), "jobs/nightly", long)
	b.crowd(0, 8, "elsewhere", named("bulk/0299"))

	p := a.page("")
	p.Shows("#partial, #names, #waiters", "305|10")
	p.Shows("#contended li", "bulk/02998 waiting", long+"2 waiting")
	p.Shows("#longest li:first-child a", "jobs/nightly")
	harness.Equal(t, "the oldest holder", p.Eval(`oldest.textContent === document.querySelector("#longest .number").textContent`), "true")
	for names := range slices.Chunk(all, 50) {
		p.Shows(listedNames, names...)
		p.Click("#next")
	}
	p.Shows("#pager span", "301–305 of 305")

	p.Click("#by-age")
	p.Shows("#locks tr:first-child a, [aria-sort]", "Held for|jobs/nightly")
	p.Click("#by-waiters")
	p.Shows("#locks tr:nth-child(-n+3) a", "bulk/0299", long, "bulk/0000")
	p.Click("#awaited")
	p.Shows("#count, "+listedNames, "2 of 305 locks", "bulk/0299", long)
	p.Click("#awaited")
	p.Shows("#count", "")

	for _, c := range [][2]string{{"nightly", "jobs/nightly"}, {" ZÜRICH  region ", long}, {"cron-1", "jobs/nightly"}, {"/0302", "bulk/0302"}} {
		p.Fill("#search", c[0])
		p.Shows("#count, "+listedNames, "1 of 305 locks", c[1])
	}
	p.Fill("#search", "weekly")
	p.Shows("#no-locks, #locks tr", "No lock matches.")
	b.crowd(1, 0, "cron", named("jobs/weekly"))
	p.Shows("#no-locks, "+listedNames, "jobs/weekly")
}

func TestPageFollowsItsAddressAndShowsItsAge(t *testing.T) {
	t.Parallel()
	b := oneBroker(t)
	b.crowd(1, 0, "first", named("one"))
	b.crowd(1, 0, "second", named("two"))
	const view = "#chosen-name, " + queuedOwners + ", " + listedNames
	p := b.page("#page=7&sort=nonsense")
	p.Shows(view, "one|two")
	p.Click(row("one") + "a")
	p.Shows(view, "one|two|one|first-1")
	p.Eval(`location.href = "#search=tw&name=two"`)
	p.Shows(view, "two|two|second-1")
	p.Finds("search.value + document.title", "twtwo – lockbroker")
	p.Reload()
	p.Shows(view, "two|two|second-1")
	p.Eval("history.back()")
	p.Shows(view, "one|two|one|first-1")
	p.Finds("search.value", "")
	p.Eval("history.back()")
	p.Shows(view, "one|two")

	p.Matches("#state, #age", `^Live\|[0-3]s old$`)
	b.Pause()
	paused := time.Now()
	time.Sleep(4500 * time.Millisecond)
	p.Matches("#state, #age", `^Delayed\|([4-9]|\d\d)s old$`)
	harness.Equal(t, "whether that was said before the request timed out", time.Since(paused) < 14*time.Second, true)
	b.Continue()
	p.Shows("#state", "Live")
	b.Kill()
	p.Shows("#state, #problem-text, "+listedNames, "Out of date|The broker does not answer.|one|two")
}

func TestPageBringsTheChosenLockIntoView(t *testing.T) {
	t.Parallel()
	b := oneBroker(t)
	b.holdMany(t.Context(), "bulk/", 200)
	b.crowd(0, 2, "waiter", named("bulk/0007"))
	p := b.page("")
	const focused = "document.activeElement.textContent"
	p.Shows("#names, #announcement", "200 locks, page 1 of 4.|200")

	p.Press("\t")
	p.Finds(focused+"+"+inView("#skip"), "Skip to the queuestrue")
	p.Press("\r\t\r")
	p.Shows("#announcement, #chosen-name", "1 holder, 2 waiters.|bulk/0007")
	p.Finds("document.activeElement.id", "chosen")
	p.Shows("#locks [aria-current]", "bulk/0007")
	p.Press(kb.Escape)
	p.Shows("#chosen, [aria-current]")
	p.Finds(focused, "bulk/0007")

	for _, size := range []browser.Size{browser.Phone, browser.SmallLaptop} {
		p.Resize(size)
		p.Click(row("bulk/0049") + "a")
		p.Shows(queuedOwners, "bulk")
		p.Finds(inView("#chosen-name")+"&&"+inView("#queue li"), "true")
		p.Click("#close")
		p.Finds(focused+"+"+inView(row("bulk/0049")+"a"), "bulk/0049true")
	}
	p.Press("/")
	p.Finds("document.activeElement.id", "search")

	// A name that is chosen just after a keystroke stays open.
	p.Resize(browser.Phone)
	p.Eval(`(search.value = "b", search.oninput(), location.hash = "name=bulk/0007")`)
	time.Sleep(300 * time.Millisecond)
	p.Shows(queuedOwners, "bulk|waiter-1|waiter-2")
}

func TestPageKeepsSelectedTextThroughARefresh(t *testing.T) {
	t.Parallel()
	b := oneBroker(t)
	first := b.crowd(1, 2, "first", named("a"))
	b.crowd(1, 1, "second", named("b"))
	p := b.page("#sort=waiters&name=a")
	selects := func(selector string) {
		p.Eval(fmt.Sprintf(`getSelection().selectAllChildren(document.querySelector(%q))`, selector))
	}
	p.Shows(listedNames, "a|b")
	selects(row("b") + "td:nth-child(2) bdi")
	b.crowd(0, 2, "more", named("b"))
	b.crowd(1, 9, "new", named("c"))
	p.Shows(listedNames, "c|b|a")
	p.Finds("getSelection()", "second-1")

	selects("#queue li:last-child bdi")
	first[0].release()
	p.Shows(queuedOwners, "first-2|first-3")
	p.Finds("getSelection()", "first-3")
}

func TestPageCountsUnfairWaitersAndTimesHolds(t *testing.T) {
	t.Parallel()
	a, b := twoBrokers(t)
	slow := a.crowd(1, 1, "slow", named("slow"))
	joined := time.Now()
	unfair := func() *request { return &request{Name: "unfair", Policy: pb.Policy_POLICY_UNFAIR} }
	b.crowd(1, 0, "holder", unfair)
	p := a.page("#name=unfair")
	p.Shows("#summary", "1 holder, 0 waiters.")
	b.crowd(0, 5, "there", unfair)
	a.crowd(0, 3, "here", unfair)
	p.Shows("#waiters, #summary, #contended .number, "+row("unfair")+"b", "9|8|1 holder, 8 waiters.|8 waiting|1 waiting")
	p.Shows(queuedOwners, "holder-1|here-1")
	p.Matches("#others", `^\+7 more waiting`)

	time.Sleep(5500*time.Millisecond - time.Since(joined))
	slow[0].release()
	slow[1].granted()
	p.Click(row("slow") + "a")
	p.Matches("#queue .waited", `^waited ([5-9]|\d\d)s$`)
	p.Shows("#longest a", "unfair|slow")
	p.Finds(`(held => held("#queue .held") + 4 <= held("#oldest"))(at => document.querySelector(at).textContent.match(/\d+/)[0] * 1)`, "true")
}

func TestPageShowsTheTimeThatLeasesHaveLeft(t *testing.T) {
	t.Parallel()
	a, b := twoBrokers(t)
	lease, err := b.api.AcquireLease(t.Context(), &pb.AcquireLeaseRequest{
		Name: "job", Owner: "cron", Ttl: durationpb.New(150 * time.Minute), MinHold: durationpb.New(90 * time.Minute),
	})
	must(t, err)
	p := a.page("#name=job")
	p.Matches("#locks .tag, #queue .tag", `^2h \d\dm left\|2h \d\dm left$`)
	_, err = b.api.ReleaseLease(t.Context(), &pb.ReleaseLeaseRequest{Lease: lease.GetLease()})
	must(t, err)
	p.Matches("#locks .tag, #queue .tag", `^released\|1h \d\dm left\|released\|1h \d\dm left$`)
	p.Matches("#queue small", "^Kept only for its minimum hold")
}

func TestPageShowsOtherLibrariesLocksThroughAnOutage(t *testing.T) {
	t.Parallel()
	zookeeper, shared := harness.SharedZooKeeper(t), harness.UniqueRoot(t)
	proxy := harness.StartProxy(t, zookeeper.Addr())
	b := startServe(t, proxy.Addr(), harness.UniqueRoot(t), "--share", "legacy/="+shared)
	p := b.page("")
	p.Shows("#state, #no-locks", "Live|Nothing is held.")
	conn := zookeeper.Connect(t)
	first, second := zk.NewLock(conn, shared+"/deep/first", zk.WorldACL(zk.PermAll)), zk.NewLock(conn, shared+"/second", zk.WorldACL(zk.PermAll))
	must(t, first.Lock())
	p.Shows(listedNames+", #locks .tag", "legacy/deep/first|other library")

	proxy.Refuse()
	proxy.Reset()
	p.Matches("#state, #problem-text, "+listedNames, `^Out of date\|The broker cannot reach ZooKeeper.*\|legacy/deep/first$`)
	must(t, first.Unlock())
	must(t, second.Lock())
	proxy.Heal()
	p.Shows("#state, #problem, "+listedNames, "Live|legacy/second")
}

func TestPageShowsHostileTextAsTheCommandLineDoes(t *testing.T) {
	t.Parallel()
	b := oneBroker(t)
	names := []string{
		`<img src=x onerror="document.title='run'">`,
		`</script><script>document.title='run'</script>`,
		`" autofocus onfocus="document.title='run'`,
		"&amp; a+b?c=d&name=e#f %41 %2F 日本語 🔒",
		strings.Repeat("W", 250),
		"\u202egpj.exe\n\x00\x1b[2J\t\a\x7f",
		"zero\u200bwidth\u00a0\u00ad\u0085\u2028\u3000\ufeff\ue000\U000e0041",
	}
	for _, name := range names {
		b.open(&request{Name: name, Owner: name, Campaign: &pb.Campaign{Value: name}}).granted()
	}
	slices.Sort(names)
	list := harness.StartProcess(t, harness.Command{Path: harness.Binary(t), Args: []string{"list", "--addr", b.Addr()}})
	_, err := list.Wait()
	must(t, err)

	p := b.page("")
	p.Shows("#names", fmt.Sprint(len(names)))
	for i := range names {
		at := fmt.Sprintf("#locks tr:nth-child(%d) ", i+1)
		text := p.Text(at + "a")
		if !strings.Contains(list.Stdout(), "\n"+text+"  ") {
			t.Errorf("the page has %q, and the command line:\n%s", text, list.Stdout())
		}
		p.Click(at + "a")
		p.Shows(at+"bdi, #chosen bdi", slices.Repeat([]string{text}, 5)...)
		for _, size := range []browser.Size{browser.Phone, browser.Laptop} {
			p.Resize(size)
			p.Finds("document.documentElement.scrollWidth <= innerWidth", "true")
		}
	}
	p.Press(kb.Escape)
	p.Resize(browser.Phone)
	p.Finds("document.title + (document.documentElement.scrollWidth <= innerWidth)", "lockbrokertrue")
	harness.Equal(t, "the markup in users' text", p.Eval(`document.querySelector("bdi :not(samp, wbr), img, body script")`), "null")
	harness.Equal(t, "what writing markup throws", p.Eval(`(() => { try { document.body.innerHTML = "<b>" } catch (e) { return e.name } })()`), "TypeError")
	p.Fill("#search", `zero\u200bwidth`)
	p.Matches(listedNames, `^zero[^|]*$`)
}
