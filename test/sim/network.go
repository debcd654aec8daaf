package sim

import "time"

// route is one direction between two machines. What is sent while it is cut arrives afterwards, as
// TCP would deliver it.
type route struct {
	cutUntil time.Duration
}

// duplex is both directions, as seen from the side that connects.
type duplex struct {
	out, back route
}

// pipe keeps the order of what it carries over a route.
type pipe struct {
	route *route
	last  time.Duration
}

func (w *world) cut(span time.Duration, routes ...*route) {
	for _, r := range routes {
		r.cutUntil = max(r.cutUntil, w.Now()+span)
	}
}

// transit is how long a message that is sent now takes.
func (w *world) transit(r *route) time.Duration {
	delay := w.latency/4 + w.upTo(w.latency*3/2)
	if w.chance(0.03) {
		delay *= 10
	}
	return max(r.cutUntil-w.Now(), 0) + delay
}

// through is transit for a message that overtakes none in its pipe.
func (w *world) through(p *pipe) time.Duration {
	p.last = max(p.last, w.Now()+w.transit(p.route))
	return p.last - w.Now()
}
