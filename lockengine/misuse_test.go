package lockengine_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/store"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

var misuseSeeds = flag.Uint64("seeds", 600, "how many runs of random misuse to try")

// Clients reuse lease ids and alter their resumes, outsiders delete znodes, and ZooKeeper refuses
// writes. None of it may crash a broker, hang a request, or leave anything behind.
func TestRandomMisuse(t *testing.T) {
	for seed := range *misuseSeeds {
		if problem := misuse(seed); problem != "" {
			t.Fatalf("seed %d: %s", seed, problem)
		}
	}
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

type misuser struct {
	*world
	names     []string
	kinds     []string
	outsiders bool
	// durability is how many in three timed leases are durable.
	durability, unanswered int
	stops                  []func()
}

func misuse(seed uint64) (problem string) {
	defer func() {
		if cause := recover(); cause != nil {
			problem = fmt.Sprintf("%v\n%s", cause, debug.Stack())
		}
	}()
	r := rand.New(rand.NewPCG(seed, 1))
	m := &misuser{
		world:     newWorld(seed, 1+r.IntN(3), pick(r, 0, 0, 900)),
		names:     strings.Fields(pick(r, "a", "a", "a b", "a b s/a", "s/a", "s/a s/a/b s/c")),
		kinds:     strings.Fields(pick(r, "x", "x shared", "unfair", "x unfair", "permits", "x shared all", "x x shared unfair permits campaign all all")),
		outsiders: r.IntN(2) == 0, durability: pick(r, 0, 0, 1, 3),
	}
	refusing := r.IntN(4) == 0
	m.refuses = func(store.Op) bool { return refusing && m.random.IntN(25) == 0 }
	for range 10 + r.IntN(70) {
		m.step()
		m.RunFor(pick(r, 0, 0, 0, ms, ms, 3*ms, 10*ms, 30*ms, pick(r, ms, 400*ms)))
		if problem := m.doubleGrant(); problem != "" {
			return problem
		}
	}
	m.refuses = nil
	return m.windDown(!refusing)
}

func (m *misuser) step() {
	r := m.random
	at := r.IntN(len(m.brokers))
	if len(m.clients) == 0 || r.IntN(4) == 0 {
		m.ask(at)
		return
	}
	c := m.clients[len(m.clients)-1-r.IntN(min(len(m.clients), 6))]
	switch pick(r, "resume", "resume", "resume", "release", "release", "release", "downgrade", "close", "heartbeats", "delete", "delete", "query", "cut", "spoil", "release again") {
	case "resume":
		m.resume(at, c)
	case "release":
		c.release()
	case "downgrade":
		c.shared = c.shared || c.grant.GetCanDowngrade()
		c.send(&request{Downgrade: true})
	case "close":
		c.close(r.IntN(2) == 0)
	case "heartbeats":
		for _, c := range m.clients {
			c.heartbeat()
		}
	case "delete":
		m.deleteZnodes()
	case "spoil":
		m.spoilZnodes()
	case "release again":
		m.releaseAgain(at, c)
	case "query":
		m.query(m.brokers[at], pick(r, 0, c.grant.GetFencingToken()))
	case "cut":
		m.cut(pick(r, m.zk.Sessions()...))
	}
}

func (m *misuser) cut(session int64) {
	m.zk.Disconnect(session)
	m.After(pick(m.random, ms, 20*ms, time.Second), func() { m.zk.Reconnect(session) })
}

// spoilZnodes sets their data, perhaps just as the reply that tells their broker of them is lost.
func (m *misuser) spoilZnodes() {
	if !m.outsiders {
		return
	}
	at := m.random.IntN(len(m.brokers))
	m.ask(at)
	dir, _ := m.layout.Dir(pick(m.random, m.names...))
	children, _ := m.zk.Children(dir.Path)
	for _, child := range children {
		node, _ := m.zk.Get(dir.Child(child))
		if node.Stat.Owner == 0 {
			continue // a durable znode whose ttl cannot be read stays
		}
		if _, err := m.zk.Apply(store.Op{Kind: store.SetData, Path: dir.Child(child), Data: []byte("?"), Version: store.AnyVersion}); err == nil {
			m.cut(node.Stat.Owner)
		}
	}
}

// releaseAgain is safe from any client that has stopped using its lock, whatever else it does.
func (m *misuser) releaseAgain(at int, earlier *client) {
	q := proto.CloneOf(earlier.asked)
	if earlier.stopped = true; m.random.IntN(2) == 0 {
		earlier.release()
	}
	q.Release, q.Resume = true, &pb.Resume{Attempt: q.GetResume().GetAttempt() + 1, Ticket: earlier.grant.GetTicket()}
	m.open(at, q).releasing = true
}

func (m *misuser) shape(q *request) {
	r := m.random
	q.Name, q.Names, q.Mode, q.Policy, q.Permits, q.Campaign = pick(r, m.names...), nil, 0, 0, 0, nil
	switch pick(r, m.kinds...) {
	case "shared":
		q.Mode = pb.Mode_MODE_SHARED
	case "unfair":
		q.Policy = pb.Policy_POLICY_UNFAIR
	case "permits":
		q.Permits = pick[uint32](r, 2, 2, 2, 3)
	case "campaign":
		q.Campaign = &pb.Campaign{}
	case "all":
		q.Name = ""
		for _, i := range r.Perm(len(m.names))[:1+r.IntN(len(m.names))] {
			q.Names = append(q.Names, m.names[i])
		}
	}
}

func (m *misuser) ask(at int) {
	r := m.random
	q := &request{FreeOnClose: true, Wait: pick(r, nil, nil, nil, span(0), span(3*ms), span(200*ms))}
	m.shape(q)
	honest := r.IntN(2) == 0
	if r.IntN(5) > 0 {
		q.Ttl, q.LeaseId = span(pick(r, 300*ms, 3*time.Second)), leaseID(r.IntN(2))
		if honest {
			q.LeaseId = leaseID(2 + len(m.clients))
		}
		if r.IntN(3) < m.durability {
			q.MinHold, q.MaxHold = span(pick(r, ms, 200*ms)), pick(r, nil, span(time.Second))
		}
	}
	if len(m.clients) > 0 && r.IntN(4) == 0 { // anybody's lock, or none
		held := &pb.HeldLock{Name: pick(r, m.names...), FencingToken: pick(r, m.clients...).grant.GetFencingToken()}
		q.Scope = &pb.Scope{Blocked: r.IntN(2) == 0, Holds: []*pb.HeldLock{held, held}}
	}
	m.open(at, q).honest = honest
}

func (m *misuser) resume(at int, earlier *client) {
	r := m.random
	if earlier.honest {
		return
	}
	q := proto.CloneOf(earlier.asked)
	ticket := pick(r, nil, earlier.grant.GetTicket(), earlier.grant.GetTicket(), q.GetResume().GetTicket())
	if q.GetPolicy() == pb.Policy_POLICY_UNFAIR && !m.outsiders {
		ticket = nil // a past holder's ticket is the one misuse that can harm another holder
	}
	q.Resume = &pb.Resume{
		Attempt: q.GetResume().GetAttempt() + pick[uint32](r, 1, 1, 1, 2, 0), Ticket: ticket, Remaining: span(pick(r, 0, time.Second)),
		Bookmark: pick(r, nil, earlier.bookmark, earlier.bookmark, q.GetResume().GetBookmark(), pick(r, m.clients...).bookmark),
	}
	if r.IntN(4) == 0 {
		m.shape(q)
	}
	m.open(at, q)
}

func (m *misuser) deleteZnodes() {
	if !m.outsiders {
		return
	}
	dir, _ := m.layout.Dir(pick(m.random, m.names...))
	children, _ := m.zk.Children(dir.Path)
	if len(children) > 0 && m.random.IntN(2) == 0 {
		children = []string{pick(m.random, children...)}
	}
	for _, child := range children {
		_ = m.zk.Delete(dir.Path + "/" + child)
	}
	_ = m.zk.Delete(dir.Path)
}

type silentObserver struct{ _ int }

func (*silentObserver) Changed(*lockengine.State) {}
func (*silentObserver) Ended(*lockengine.Error)   {}

func answered[T any](m *misuser) func(T, *lockengine.Error) {
	m.unanswered++
	return func(T, *lockengine.Error) { m.unanswered-- }
}

func (m *misuser) query(b *broker, token int64) {
	name := pick(m.random, m.names...)
	b.Do(pick(m.random,
		func() { b.engine.Revoke(name, token, answered[[]int64](m)) },
		func() { b.engine.Check(name, token, answered[bool](m)) },
		func() { b.engine.Inspect(name, answered[lockengine.State](m)) },
		func() {
			b.engine.List("", 1, pick(m.random, "", "64.a.b", "63.", "9999"), answered[lockengine.Page](m))
		},
		func() {
			if stop, err := b.engine.Watch(name, &silentObserver{}); err == nil {
				m.stops = append(m.stops, func() { b.Do(stop) })
			}
		},
	))
}

func (m *misuser) doubleGrant() string {
	for _, name := range m.names {
		holders := slices.DeleteFunc(slices.Clone(m.clients), func(c *client) bool { return !c.honest || !c.holds() || !c.wants(name) })
		for _, c := range holders {
			if !m.outsiders && !c.shared && len(holders) > max(1, int(c.asked.GetPermits())) {
				return fmt.Sprintf("%q has %d holders", name, len(holders))
			}
		}
	}
	return ""
}

func (m *misuser) windDown(sweeps bool) string {
	for _, stop := range m.stops {
		stop()
	}
	for start := m.Now(); slices.ContainsFunc(m.clients, func(c *client) bool { return !c.ended }); m.RunFor(100 * ms) {
		for _, c := range m.clients {
			if c.heartbeat(); c.grant != nil && !c.releasing {
				c.release()
			}
			if !c.ended && m.Now()-start > 40*time.Second {
				return fmt.Sprintf("%v hangs", c.asked)
			}
		}
	}
	m.RunFor(30 * time.Second) // two looks at a directory that several sessions have used
	for _, b := range m.brokers {
		if holders, waiters := b.leases.Count(); b.engine.Leftovers() != "" || holders+waiters+m.unanswered != 0 {
			return fmt.Sprintf("left: %s; %d holders, %d waiters, %d queries", b.engine.Leftovers(), holders, waiters, m.unanswered)
		}
	}
	for _, path := range m.zk.Paths() {
		node, _ := m.zk.Get(path)
		directory := sweeps && strings.HasPrefix(path, "/root/") && strings.Count(path, "/") > 2
		if !strings.HasPrefix(path, "/root/sessions/") && (node.Stat.Owner != 0 || directory) {
			return path + " was left"
		}
	}
	return ""
}
