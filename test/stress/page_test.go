package stress

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
	"github.com/lockbroker/lockbroker/test/browser"
	"github.com/lockbroker/lockbroker/test/harness"
)

const (
	crowdOfPages = 50
	// However many locks and pages there are, this bounds what they add to what ZooKeeper sends each second.
	pagesAnswers, pagesBytes = 1000, 400 << 10
)

// TestStatusPage holds a tenth of its locks as leases that need no session.
func TestStatusPage(t *testing.T) {
	if !*full {
		t.Skip("it measures; test/admin has the page at the usual sizes")
	}
	atSizes(t, 50_000, func(t *testing.T, n int) {
		s := newSite(t, n)
		// The page's broker has a server to itself, which shows its load. It is the one with the highest
		// session ids, as the broker with the lowest sweeps for all.
		serveOn := func(node int) *broker {
			s.via = s.zookeeper.Nodes[node].Addr()
			return s.serve(harness.FreeAddr())
		}
		b, c, a := serveOn(0), serveOn(1), serveOn(2)
		server := s.zookeeper.Nodes[2]
		elsewhere, calls := s.client(b.Addr()), s.stubs(c.Addr())
		must(t, s.keep(elsewhere.Acquire(t.Context(), "jobs/nightly")))
		s.standBy(a.Addr())
		client := s.client(strings.Join([]string{a.Addr(), b.Addr(), c.Addr()}, ","))
		name := func(i int) string { return fmt.Sprintf("users/%06d/export", i) }
		s.each(n, 256, func(i int) error {
			if i%10 > 0 {
				return s.keep(client.Acquire(t.Context(), name(i)))
			}
			_, err := calls.AcquireLease(t.Context(), &pb.AcquireLeaseRequest{Name: name(i), Ttl: durationpb.New(time.Hour)})
			return err
		})
		time.Sleep(settling())
		watches := func() int { return s.zookeeper.Metric(t, "zk_watch_count") }
		watchesBefore := watches()
		baseAnswers, baseBytes := loadOf(t, server)
		t.Logf("before any page: ZooKeeper sends %d answers and %d KiB a second", baseAnswers, baseBytes>>10)

		p, start := browser.Open(t), time.Now()
		p.Go("http://" + a.admin + "/#search=users/")
		if n > 20_000 {
			p.Matches("#partial, #names", `^Reading the locks: \d+%.*\|at least `)
		}
		count := p.Eval(fmt.Sprintf("(%d).toLocaleString()", n))
		p.Matches("#partial, #count", "^"+count+" of ")
		s.within("reading all locks", since(start), 30*time.Second)
		p.Click("#last")
		p.Matches("#locks tr:last-child a", name(n-1))
		p.Matches("#locks .left", `^(5\dm \d+s left\|?){5}$`)
		start = time.Now()
		p.Fill("#search", "night")
		p.Shows("#locks a", "jobs/nightly")
		s.within("a search", since(start), 2*time.Second)
		p.Eval(`location.hash = "sort=age"`)
		p.Shows("[aria-sort], #locks tr:first-child a, #longest li:first-child a", "Held for|jobs/nightly|jobs/nightly")

		waits := func(what, name string, waiters int) {
			start := time.Now()
			for range waiters {
				go func() { _, _ = elsewhere.Acquire(t.Context(), name) }()
			}
			p.Shows("#contended li:first-child", fmt.Sprint(name, waiters, " waiting"))
			s.within(what, since(start), 5*time.Second)
		}
		waits("showing waiters on another broker", name(n/2+1), 8)

		crowd, disperse := context.WithCancel(t.Context())
		var busy sync.WaitGroup
		every := func(gap time.Duration, do func(round int)) {
			busy.Go(func() {
				for round, tick := 0, time.Tick(gap); crowd.Err() == nil; round++ {
					do(round)
					<-tick
				}
			})
		}
		load := func(what string, mostAnswers, mostBytes int) {
			answers, bytes := loadOf(t, server)
			answers, bytes = answers-baseAnswers, bytes-baseBytes
			if t.Logf("%s: ZooKeeper sends %d more answers and %d more KiB a second", what, answers, bytes>>10); answers > mostAnswers || bytes > mostBytes {
				t.Errorf("that is over %d answers or %d KiB", mostAnswers, mostBytes>>10)
			}
		}
		load("one page", pagesAnswers, pagesBytes)
		for i := range crowdOfPages {
			every(2*time.Second, func(int) {
				a.get(fmt.Sprint("/api/overview?page=", i+1, "&sort=", []string{"name", "age", "waiters"}[i%3]))
			})
			every(2*time.Second, func(int) { a.get("/api/lock?name=" + name(n/2+1)) })
		}
		load(fmt.Sprint(crowdOfPages, " pages"), pagesAnswers, pagesBytes)
		every(10*time.Millisecond, func(round int) {
			if lease, err := elsewhere.Acquire(t.Context(), fmt.Sprint("passing/", round)); err == nil {
				_ = lease.Release()
			}
		})
		load("the same, and 100 new names a second", pagesAnswers, pagesBytes)
		waits("showing waiters amid all that", name(n/2+3), 9)
		t.Logf("the page then says %q", p.Text("#freshness span, #partial"))
		start = time.Now()
		a.get("/api/overview?search=night")
		s.within("an answer amid all that", since(start), 2*time.Second)
		t.Logf("ZooKeeper has %d more watches", watches()-watchesBefore)

		disperse()
		busy.Wait()
		p.Go("about:blank")
		start = time.Now()
		harness.Eventually(t, "the watches to go", func() bool {
			time.Sleep(250 * time.Millisecond)
			return watches() < watchesBefore+100
		})
		s.within("letting go of the watches", since(start), 15*time.Second)
		load("no page", 30, 10<<10)
		s.judge()
	})
}

// loadOf is what a server sends to clients each second, over the next ten.
func loadOf(t *testing.T, server *harness.Node) (answers, bytes int) {
	const seconds = 10
	before, err := server.Metrics()
	must(t, err)
	time.Sleep(seconds * time.Second)
	after, err := server.Metrics()
	must(t, err)
	rate := func(name string) int { return int(after[name]-before[name]) / seconds }
	return rate("zk_packets_sent"), rate("zk_response_bytes")
}
