package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lockbroker/lockbroker/lockengine"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// traffic is what clients ask for. Each run draws its own few kinds and habits, which finds more
// than the same even mix every time.
type traffic struct {
	w     *world
	until time.Duration
	names []string
	kinds []kind
	// The chances that a request is stream-bound, limits its wait, is cancelled or holds for long.
	bound, limited, cancelled, lasting float64
	// The chances that a timed one needs no session, and that it then has no stream either.
	durable, unary float64
	identities     []string
}

// kind fills in a request whose name is set.
type kind func(*traffic, *pb.AcquireRequest)

func exclusive(*traffic, *pb.AcquireRequest)         {}
func unfair(_ *traffic, ask *pb.AcquireRequest)      { ask.Policy = pb.Policy_POLICY_UNFAIR }
func shared(_ *traffic, ask *pb.AcquireRequest)      { ask.Mode = pb.Mode_MODE_SHARED }
func semaphore(_ *traffic, ask *pb.AcquireRequest)   { ask.Permits = 2 }
func semaphore3(_ *traffic, ask *pb.AcquireRequest)  { ask.Permits = 3 }
func semaphore20(_ *traffic, ask *pb.AcquireRequest) { ask.Permits = 20 }
func election(_ *traffic, ask *pb.AcquireRequest)    { ask.Campaign = &pb.Campaign{Value: "v"} }

func several(t *traffic, ask *pb.AcquireRequest) {
	names := some(t.w, min(0.7, 3/float64(len(t.names))), t.names)
	t.w.random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	ask.Name, ask.Names = "", names
}

func severalShared(t *traffic, ask *pb.AcquireRequest) {
	several(t, ask)
	shared(t, ask)
}

var workloads = [][]kind{
	{exclusive},
	{unfair},
	{exclusive, unfair},
	{exclusive, shared},
	{exclusive, unfair, shared, several, severalShared},
	{exclusive, several},
	{semaphore},
	{semaphore3},
	{election},
	{exclusive, unfair, shared, semaphore, semaphore3, election},
}

func startTraffic(w *world, span time.Duration) {
	t := &traffic{
		w: w, until: w.Now() + span, kinds: pick(w, workloads...),
		names: []string{"a", "b/c", strings.Repeat("é", 60)}[:pick(w, 1, 1, 2, 3)],
		bound: pick(w, 0, 0, 0.3), limited: pick(w, 0, 0.2, 0.7), cancelled: pick(w, 0, 0.1, 0.4),
		lasting: pick(w, 0.03, 0.15, 0.5), identities: pick(w, []string{""}, []string{""}, []string{"ann", "bob"}),
		durable: pick(w, 0, 0, 0.3, 0.9), unary: pick(w, 0, 0.5, 1),
	}
	if w.shares {
		t.names[0], t.kinds = sharePrefix+"x/y", []kind{exclusive, several}
	}
	clients, requests := 2+w.random.IntN(5), 8
	if w.crowd {
		clients, requests = 40+w.random.IntN(25), 3
		if t.lasting /= 8; w.chance(0.1) && !w.shares {
			t.kinds, t.lasting = []kind{semaphore20}, 0.7
		}
		for i := range pick(w, 0, 0, 10, 40) {
			t.names = append(t.names, fmt.Sprint("n", i))
		}
	}
	for range clients {
		t.run(w.newClient(pick(w, t.identities...)), requests)
	}
	queries := []func(*broker){t.check}
	for _, query := range []func(*broker){t.check, t.revoke, t.inspect, t.list, t.watch} {
		for range pick(w, 0, 0, 2, 6) {
			queries = append(queries, query)
			w.After(w.upTo(span), func() { query(pick(w, w.hosts...).broker) })
		}
	}
	w.onFault = func() {
		if query := pick(w, queries...); w.chance(0.4) {
			w.After(pick(w, w.moment(), w.upTo(w.timeout/4)), func() { query(pick(w, w.hosts...).broker) })
		}
	}
}

// moment is about as long as a few round trips.
func (w *world) moment() time.Duration {
	return w.upTo(pick(w, 0, 2*w.latency, 10*w.latency, 40*w.latency))
}

// run makes a client's next request, after a pause.
func (t *traffic) run(c *client, left int) {
	w := t.w
	pause := w.moment()
	if w.chance(0.25) {
		pause = w.upTo(w.timeout / 2)
	}
	if left == 0 || w.Now()+pause > t.until {
		return
	}
	c.loop.After(pause, func() {
		if w.Now() > t.until {
			return
		}
		r := t.start(c, t.ask())
		r.onDone = func() {
			if c.loop.Killed() {
				c = w.newClient(c.identity)
			}
			t.run(c, left-1)
		}
	})
}

func (t *traffic) start(c *client, ask *pb.AcquireRequest) *request {
	w, way := t.w, c.acquire
	if ask.GetTtl() != nil && w.chance(t.durable) {
		if t.addHolds(ask); w.chance(t.unary) && !w.lossless {
			way = c.acquireLease
		}
	}
	r := way(ask, w.random.IntN(len(w.hosts)))
	r.onGranted = func() { t.hold(r) }
	if w.chance(t.cancelled) {
		c.loop.After(pick(w, w.moment(), w.upTo(w.timeout/2)), func() {
			if r.tokens == nil || !w.nested {
				r.release()
			}
		})
	}
	return r
}

// nest has a holder ask for another lock. Mostly it then waits for that, and says so.
func (t *traffic) nest(outer *request) {
	w, ask := t.w, t.ask()
	blocked := w.chance(0.85)
	for o := outer; o.outer != nil; o = o.outer {
		blocked = blocked && o.ask.GetScope().GetBlocked()
	}
	ask.Scope = scopeOf(outer, blocked)
	inner := t.start(outer.client, ask)
	if inner.outer = outer; blocked {
		inner.onDone = func() { outer.client.loop.Deliver(0, outer.release) }
	} else {
		outer.client.loop.After(w.upTo(w.timeout), outer.release)
	}
}

func scopeOf(r *request, blocked bool) *pb.Scope {
	scope := &pb.Scope{Blocked: blocked}
	for ; r != nil; r = r.outer {
		for i, name := range r.names {
			scope.Holds = append(scope.Holds, &pb.HeldLock{Name: name, FencingToken: r.tokens[i]})
		}
	}
	return scope
}

func (t *traffic) ask() *pb.AcquireRequest {
	w := t.w
	ask := &pb.AcquireRequest{Name: pick(w, t.names...)}
	pick(w, t.kinds...)(t, ask)
	if w.chance(t.limited) {
		ask.Wait = durationpb.New(pick(w, 0, w.moment(), w.upTo(w.timeout)))
	}
	switch {
	case w.chance(t.bound):
	case w.lossless:
		ask.Ttl = durationpb.New(w.timeout / 2)
	default:
		ask.Ttl = durationpb.New(pick(w, w.timeout/8, w.timeout/4, w.timeout/2, w.timeout/2, 2*w.timeout))
		ask.FreeOnClose = w.chance(0.2)
	}
	return ask
}

func (t *traffic) addHolds(ask *pb.AcquireRequest) {
	w := t.w
	ask.MinHold = durationpb.New(1 + pick(w, 0, w.moment(), w.upTo(w.timeout/2)))
	if !w.lossless && w.chance(0.3) {
		ask.MaxHold = durationpb.New(w.timeout/2 + w.upTo(w.timeout))
	}
}

func (t *traffic) hold(r *request) {
	w, l := t.w, r.client.loop
	span := w.moment()
	if w.Now() < t.until && w.chance(t.lasting) {
		span = w.upTo(pick(w, w.timeout/4, 2*w.timeout))
	}
	canDowngrade := !r.shared && !r.unfair() && r.ask.GetPermits() == 0 && r.ask.GetCampaign() == nil && !w.shares && r.calls == nil
	if canDowngrade && len(t.kinds) > 1 && w.chance(0.25) {
		l.After(w.upTo(span), r.downgrade)
	}
	switch {
	case w.nested && w.Now() < t.until && len(r.ask.GetScope().GetHolds()) < 3 && w.chance(0.5):
		l.After(min(span, w.timeout/20), func() {
			if !r.done {
				t.nest(r)
			}
		})
	case r.bound() && w.chance(0.5), r.calls != nil && w.chance(0.2):
		l.After(span, func() { r.client.crash(0) })
	case r.machine != nil && !w.lossless && w.chance(0.04):
		l.After(w.upTo(span), r.exit)
		l.After(span, func() { r.client.crash(0) })
	default:
		l.After(span, r.release)
	}
	if w.chance(0.03) {
		w.After(w.moment(), func() { t.check(pick(w, w.hosts...).broker) })
	}
}

// recentGrant returns one of the last requests to be granted, or nil.
func (t *traffic) recentGrant() *request {
	granted := slices.DeleteFunc(slices.Clone(t.w.model.requests), func(r *request) bool { return r.tokens == nil })
	slices.SortStableFunc(granted, func(a, b *request) int { return int(b.grantedAt - a.grantedAt) })
	if len(granted) == 0 {
		return nil
	}
	return granted[min(pick(t.w, 0, 0, 1, 2), len(granted)-1)]
}

func (t *traffic) check(b *broker) {
	if r := t.recentGrant(); r != nil {
		t.w.model.check(b, r, func(bool, *lockengine.Error) {})
	}
}

func (t *traffic) revoke(b *broker) {
	if r := t.recentGrant(); r != nil && !t.w.lossless {
		t.w.model.revoke(b, r.names[0], pick(t.w, 0, r.tokens[0]))
	}
}

func (t *traffic) inspect(b *broker) { t.w.model.inspect(b, pick(t.w, t.names...)) }

func (t *traffic) list(*broker) { t.w.model.list(t.names, pick(t.w, 1, 5, 0)) }

func (t *traffic) watch(b *broker) {
	t.w.model.watch(b, pick(t.w, t.names...), t.w.upTo(pick(t.w, t.w.timeout/2, t.w.timeout)))
}
