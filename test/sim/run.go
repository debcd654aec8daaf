package sim

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/lockbroker/lockbroker/proto/lockbroker/v1"
)

// sweepLimit is how long the directory of an unused name may stay.
const sweepLimit = time.Minute

// storm is the random run: traffic under faults, and then calm.
func storm(w *world) {
	s := setup{
		brokers: pick(w, 1, 2, 2, 2, 3), timeout: pick(w, 2*time.Second, 6*time.Second, 20*time.Second),
		latency: pick(w, 100*time.Microsecond, time.Millisecond, 5*time.Millisecond), drift: pick(w, 0, 0.004),
		sessionBudget: pick(w, 0, 0, 0, 900), shares: w.chance(0.08), lossless: w.chance(0.15),
		ephemeralUpTo: pick(w, 0, 0, time.Hour),
	}
	if s.crowd = w.chance(0.08); s.crowd {
		s.sessionBudget = pick(w, 0, 1500, 3000)
	}
	s.nested = !s.crowd && w.chance(0.3)
	if s.lossless {
		s.timeout = 20 * time.Second
	}
	if w.chance(0.2) {
		s.observerTick = s.timeout / 4
	}
	w.start(s)
	span := w.timeout/2 + w.upTo(2*w.timeout)
	startTraffic(w, span)
	startFaults(w, span)
	w.RunFor(span)
	w.settle()
}

// settle checks that every request ends, that nothing is left, and that the locks can be had again.
func (w *world) settle() {
	w.logf("world", "no new faults or requests from here on")
	w.await("every request to end", 90*w.timeout, func() bool { return len(w.model.open) == 0 })
	w.await("the brokers to serve", 6*w.timeout, w.serving)
	// A delayed request may yet arrive and wait for its ttl, and its broker's session then expire.
	for end := w.Now() + 6*w.timeout + sweepLimit; ; w.RunFor(time.Second) {
		left := w.model.leftovers()
		if left == "" && w.Now() > w.mendedAt && w.serving() {
			break
		}
		if w.Now() > end {
			w.failf(litter, "%s is left", left)
		}
	}
	c, tried := w.newClient(""), map[string]bool{}
	for _, earlier := range w.model.requests {
		if name := earlier.names[0]; !tried[name] {
			tried[name] = true
			w.tryOnce(c, name)
		}
	}
}

func (w *world) tryOnce(c *client, name string) {
	var r *request
	c.loop.Do(func() {
		r = c.acquire(&pb.AcquireRequest{Name: name, Wait: durationpb.New(0)}, w.random.IntN(len(w.hosts)))
		r.onGranted = r.release
	})
	w.await("a try to end", w.timeout, func() bool { return r.done })
	if r.releasedAt == 0 {
		w.failf(liveness, "in an idle world, a try on %q ended with %v", name, r.reason)
	}
}
