package admin

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/harness"
)

var screenshots = flag.String("screenshots", "", "save pictures of the status page in this `directory`")

// tab is a page in headless Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T) tab {
	t.Helper()
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(harness.Program(t, "chromium")), chromedp.StartTimeout(harness.Patience), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("lang", "en-US"),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(stop)
	ctx, cancel := context.WithTimeout(ctx, 2*harness.Patience)
	t.Cleanup(cancel)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	p := tab{t, ctx}
	p.do(chromedp.EmulateViewport(1200, 680))
	return p
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	must(p.t, chromedp.Do(p.ctx, steps...))
}

func (p tab) eval(script string) string {
	p.t.Helper()
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[string](script))
	must(p.t, err)
	return result
}

// text joins the text of the visible elements that match, with "|" between.
func (p tab) text(selector string) string {
	p.t.Helper()
	return p.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.textContent).join("|")`, selector))
}

func (p tab) shows(selector, want string) {
	p.t.Helper()
	harness.EventuallyEqual(p.t, selector, want, func() string { return p.text(selector) })
}

func (p tab) click(selector string) {
	p.t.Helper()
	p.eval(fmt.Sprintf(`document.querySelector(%q).click(), ""`, selector))
}

// inScheme returns the background in the light or dark scheme, and takes a picture if asked to.
func (p tab) inScheme(scheme string) string {
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	must(p.t, err)
	if *screenshots != "" {
		picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		must(p.t, err)
		must(p.t, os.WriteFile(filepath.Join(*screenshots, "status-"+scheme+".png"), picture, 0o600))
	}
	return p.eval("getComputedStyle(document.body).backgroundColor")
}

// crowd has the first owners hold, and the others wait.
func (b *broker) crowd(holders, waiters int, owner string, ask func() *request) (calls []*call) {
	for i := range holders + waiters {
		m := ask()
		m.Owner = fmt.Sprint(owner, "-", i+1)
		if calls = append(calls, b.open(m)); i < holders {
			calls[i].granted()
		} else {
			calls[i].queued()
		}
	}
	return calls
}

func TestPageShowsLocksLive(t *testing.T) {
	t.Parallel()
	b := startServe(t, harness.SharedZooKeeper(t).Addr(), harness.UniqueRoot(t))
	invoices := b.crowd(1, 3, "billing", func() *request { return &request{Name: "billing/invoice-run"} })
	b.crowd(3, 0, "web", func() *request { return &request{Name: "catalog/schema", Mode: pb.Mode_MODE_SHARED} })
	b.crowd(1, 0, "ci-runner", func() *request { return &request{Name: "deploy/production"} })
	b.crowd(4, 2, "trainer", func() *request { return &request{Name: "gpu/pool", Permits: 4} })
	b.crowd(1, 7, "checkout", func() *request { return &request{Name: "orders/sequence", Policy: pb.Policy_POLICY_UNFAIR} })
	b.crowd(1, 1, "scheduler", func() *request {
		return &request{Name: "scheduler/leader", Campaign: &pb.Campaign{Value: "node-1:8080"}}
	})
	for i, user := range []string{"1042", "2718", "3141", "9001"} {
		b.open(&request{Name: "users/" + user + "/export", Owner: fmt.Sprint("exporter-", i+1)}).granted()
	}

	p := openTab(t)
	p.do(chromedp.Navigate(b.url))
	p.shows("#state, #partial, #names, #holders, #waiters", "Live|10|15|13")
	p.shows("#contended li", "orders/sequence7 waiting|billing/invoice-run3 waiting|gpu/pool2 waiting|scheduler/leader1 waiting")
	p.shows("#locks .tag", "shared|+2|4 of 4|+3|unfair|election")
	p.click(`#locks [data-name="billing/invoice-run"]`)
	p.shows("#queue bdi", "billing-1|billing-2|billing-3|billing-4")
	p.shows("#queue small", fmt.Sprint("token ", invoices[0].grant.GetFencingToken()))
	harness.Eventually(t, "the age to advance", func() bool { return p.text("#oldest") != "0s" })
	harness.Equal(t, "whether light and dark differ", p.inScheme("light") != p.inScheme("dark"), true)

	invoices[0].release()
	p.shows("#queue bdi", "billing-2|billing-3|billing-4")
	p.do(chromedp.SendKeys(chromedp.CSS("#filter"), "gpu/"))
	p.shows("#locks button, #contended button", "gpu/pool|gpu/pool")
	p.do(chromedp.Reload())
	p.shows("#locks button, #selected", "gpu/pool|billing/invoice-run")
	p.do(chromedp.SendKeys(chromedp.CSS("#filter"), "none"))
	p.shows("#no-locks, #locks tr", "Nothing is held.")

	b.Kill()
	p.shows("#state, #problem", "Out of date|The broker does not answer.")
}

func TestPageShowsHostileTextAsText(t *testing.T) {
	t.Parallel()
	b := startServe(t, harness.SharedZooKeeper(t).Addr(), harness.UniqueRoot(t), guardFlags(t)...)
	shownAs := map[string]string{
		`team/<img src=x onerror="document.title='run'">`:     "",
		`team/</script><script>document.title='run'</script>`: "",
		`team/" autofocus onfocus="document.title='run'`:      "",
		"team/&amp; a+b?c=d&name=e#f %41  日本語":                "",
		"team/" + strings.Repeat("W", 250):                    "",
		"team/\u202egpj.exe\n\x00\x1b[2J":                     `team/\u202egpj.exe\u000a\u0000\u001b[2J`,
	}
	var names []string
	for name := range shownAs {
		names = append(names, name)
		if shownAs[name] == "" {
			shownAs[name] = name
		}
		b.openIn(asWorker(t), &request{Name: name, Owner: name, Campaign: &pb.Campaign{Value: name}}).granted()
	}
	slices.Sort(names)

	p := openTab(t)
	p.do(chromedp.Navigate("http://anyone:" + readerToken + "@" + b.admin))
	p.shows("#names", fmt.Sprint(len(names)))
	for i, name := range names {
		row, text := fmt.Sprintf("#locks tr:nth-child(%d) ", i+1), shownAs[name]
		p.shows(row+"bdi", text+"|"+text)
		p.click(row + "button")
		p.shows("#selected, #queue bdi", text+"|"+text+"|"+text)
	}
	harness.Equal(t, "the title", p.eval("document.title"), "lockbroker")
	harness.Equal(t, "the markup in users' text", p.eval(`document.querySelector("bdi *, img, body script")?.outerHTML ?? ""`), "")
	for _, width := range []int64{1200, 400} {
		p.do(chromedp.EmulateViewport(width, 760))
		harness.Equal(t, "whether the page fits", p.eval(`String(document.documentElement.scrollWidth <= innerWidth)`), "true")
	}
	harness.Equal(t, "what writing markup throws", p.eval(`try { document.body.innerHTML = "<b>" } catch (e) { e.name }`), "TypeError")

	for i := range 250 {
		b.openIn(asWorker(t), &request{Name: fmt.Sprint("team/many/", i)})
	}
	harness.Eventually(t, "the page to say that it shows a part", func() bool {
		return strings.Contains(p.text("#partial"), "more names than this page shows") && strings.HasSuffix(p.text("#names"), "+")
	})
}

func TestOverviewIsBoundedButHasTheLongestQueues(t *testing.T) {
	t.Parallel()
	b := startDev(t)
	for i := range 32 {
		m := &request{}
		for j := range 64 {
			m.Names = append(m.Names, fmt.Sprint("name/", 64*i+j))
		}
		b.open(m).granted()
	}
	for i := range 12 {
		b.crowd(0, i+1, "waiter", func() *request { return &request{Name: fmt.Sprint("name/", i)} })
	}
	var overview struct {
		Partial bool
		Locks   []struct {
			Name        string
			WaiterCount int
		}
	}
	const reads = `zookeeper_request_seconds_count{kind="read"}`
	before := b.metric(reads)
	must(t, json.Unmarshal([]byte(b.get("/api/overview").body), &overview))
	if cost := b.metric(reads) - before; !overview.Partial || len(overview.Locks) > 210 || cost < 200 || cost > 600 {
		t.Errorf("partial is %t, with %d of 2,048 names, for %v reads", overview.Partial, len(overview.Locks), cost)
	}
	waiters := map[string]int{}
	for _, lock := range overview.Locks {
		waiters[lock.Name] = lock.WaiterCount
	}
	for i := 2; i < 12; i++ {
		harness.Equal(t, fmt.Sprint("the waiters on name/", i), waiters[fmt.Sprint("name/", i)], i+1)
	}
}
