package sim

import (
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lockbroker/lockbroker/lockengine"
	"github.com/lockbroker/lockbroker/lockengine/store"
	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

const (
	timeout = 20 * time.Second
	ttl     = 10 * time.Second
	// promptly is a few round trips and pauses between retries, and far less than any timeout.
	promptly = time.Second
	// scenario is what a script's own expectations are violations of.
	scenario = "scenario"
)

// script plays a story on three brokers under several seeds, which vary only delays and clocks. The
// model judges it as it does any run, and at the end all is released and must leave nothing behind.
func script(t *testing.T, story func(*world)) {
	t.Helper()
	scriptWith(t, 0, story)
}

func scriptWith(t *testing.T, sessionBudget int, story func(*world)) {
	t.Helper()
	playSeeds(t, func(w *world) {
		w.start(setup{brokers: 3, timeout: timeout, latency: time.Millisecond, drift: 0.004, sessionBudget: sessionBudget, ephemeralUpTo: 2 * timeout})
		w.RunFor(timeout + w.upTo(timeout)) // the first proof of a session is its strongest
		story(w)
		w.onWrite, w.onCommit, w.onResponse = nil, nil, nil
		for _, r := range slices.Clone(w.model.open) {
			r.client.loop.Do(r.release)
		}
		w.mendedAt = w.Now() + 3*timeout
		w.settle()
	})
}

func playSeeds(t *testing.T, whole func(*world)) {
	t.Helper()
	for seed := range uint64(8) {
		if _, found := play(seed, false, whole); found != nil {
			trace, _ := play(seed, true, whole)
			t.Fatalf("\n%sseed %d: %v", trace, seed, found)
		}
	}
}

func try(_ *traffic, ask *pb.AcquireRequest)      { ask.Wait = durationpb.New(0) }
func bound(_ *traffic, ask *pb.AcquireRequest)    { ask.Ttl = nil }
func shortTTL(_ *traffic, ask *pb.AcquireRequest) { ask.Ttl = durationpb.New(timeout / 10) }
func longTTL(_ *traffic, ask *pb.AcquireRequest)  { ask.Ttl = durationpb.New(2 * timeout) }

// lasting is longer than any ttl that a script serves with ephemeral znodes.
const lasting = 6 * timeout

func durable(_ *traffic, ask *pb.AcquireRequest) { ask.Ttl = durationpb.New(lasting) }

// ask has a new client ask a host for the name "a".
func (w *world) ask(host int, kinds ...kind) *request {
	return w.askBy((*client).acquire, host, kinds...)
}

func (w *world) askBy(way func(*client, *pb.AcquireRequest, int) *request, host int, kinds ...kind) (r *request) {
	ask := &pb.AcquireRequest{Name: "a", Ttl: durationpb.New(ttl)}
	for _, k := range kinds {
		k(nil, ask)
	}
	c := w.newClient("")
	c.loop.Do(func() { r = way(c, ask, host) })
	return r
}

func (w *world) hold(host int, kinds ...kind) *request {
	r := w.ask(host, kinds...)
	w.awaitGrant(r, promptly)
	return r
}

func (w *world) queue(host int, kinds ...kind) *request {
	r := w.ask(host, kinds...)
	w.await(r.name+" to be queued", promptly, func() bool { return r.queuedOn != nil })
	return r
}

func (w *world) awaitGrant(r *request, limit time.Duration) {
	w.await(r.name+" to hold", limit, r.holds)
}

func (w *world) awaitEnd(r *request, limit time.Duration) {
	w.await(r.name+" to end", limit, func() bool { return r.done })
}

func (w *world) release(r *request) { r.client.loop.Do(r.release) }

// passAlong expects the requests to hold one after the other, each as soon as the last has released.
func (w *world) passAlong(requests ...*request) {
	for _, r := range requests {
		w.awaitGrant(r, promptly)
		w.release(r)
	}
}

// move breaks a request's stream without its broker's noticing, and waits for the resume's answer.
func (w *world) move(r *request) {
	old := r.stream
	old.reset(0, timeout)
	w.await(r.name+" to resume", promptly, func() bool { return r.stream != old && w.ownedBy(r, r.stream.broker) })
	w.RunFor(50 * w.latency)
}

func (w *world) ownedBy(r *request, b *broker) bool {
	return slices.ContainsFunc(w.model.queueZnodes(), func(path string) bool {
		z := w.model.znodes[path]
		return z.request == r && w.zk.sessions[z.session-1].broker == b
	})
}

func (w *world) expect(ok bool, what string) {
	if !ok {
		w.failf(scenario, "expected that %s", what)
	}
}

// keepsHolding lets time pass.
func (w *world) keepsHolding(r *request, span time.Duration) {
	w.RunFor(span)
	w.expect(r.holds(), r.name+" still holds")
}

// once returns a hook that acts on the first Multi to create a queue znode whose name has part.
func once(part string, act func(*broker)) func(*broker, []store.Op) {
	return func(b *broker, ops []store.Op) {
		if act != nil && slices.ContainsFunc(ops, func(op store.Op) bool { return op.Ephemeral && strings.Contains(op.Path, part) }) {
			act(b)
			act = nil
		}
	}
}

// state inspects the name "a".
func (w *world) state(host int) (state *lockengine.State) {
	b := w.hosts[host].broker
	b.loop.Do(func() { b.engine.Inspect("a", func(read lockengine.State, _ *lockengine.Error) { state = &read }) })
	w.await("an inspection", promptly, func() bool { return state != nil })
	return state
}
