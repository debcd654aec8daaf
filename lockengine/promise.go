package lockengine

import (
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// Promise undertakes that nobody else is granted the lock before the time that it returns: ttl
// after from, or sooner if the session cannot be proven to last that long.
func (r *Request) Promise(from loop.Time, ttl time.Duration) loop.Time {
	until := min(from+ttl, r.m.s.ProvenUntil())
	r.promisedUntil = max(r.promisedUntil, until)
	return until
}

// PromisedUntil is when the last promise ends.
func (r *Request) PromisedUntil() loop.Time { return r.promisedUntil }

// Shorten cuts the promises made so far to span from now, on the client's word that it has done so.
func (r *Request) Shorten(span time.Duration) {
	r.promisedUntil = min(r.promisedUntil, r.m.s.Now()+span+DriftMargin(span))
}

// CutOff reports whether the request's session has had no word from ZooKeeper for a while, and
// cannot be proven to last for ttl. Another broker may do better.
func (r *Request) CutOff(ttl time.Duration) bool {
	state := r.m.s.State()
	return (state == session.Stale || state == session.Stuck) && r.m.s.ProvenUntil() < r.m.s.Now()+ttl
}

// Progressing reports whether the request is resuming through a session that is getting work done.
func (r *Request) Progressing() bool { return r.state == resuming && r.m.s.Active() }

// HasNoPlace reports whether nothing has been written for the request, nor is being written.
func (r *Request) HasNoPlace() bool { return r.unplaced() && !r.lock.Stands() }

// mayBeWorking reports whether the client of a request with an admitted znode counts as its holder.
func (r *Request) mayBeWorking() bool {
	// A client whose stream the broker has ended holds on under its promise, and may yet resume.
	holdsOn := r.state == lingering && r.ending.cause != revoked && r.resumable() && r.m.s.Now() < r.promisedUntil
	return r.state == holding || (r.state < holding && r.ticket != nil) || holdsOn
}
