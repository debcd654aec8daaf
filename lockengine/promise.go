package lockengine

import (
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// Durable implements Lease. A request never is, though it may become one that is.
func (r *Request) Durable() bool { return false }

// Renew implements Lease.
func (r *Request) Renew() (answerNow bool) { return true }

// Promise implements Lease. It never reaches past the proof of the session.
func (r *Request) Promise(from loop.Time, ttl time.Duration) loop.Time {
	until := min(from+ttl, r.m.s.ProvenUntil())
	r.promisedUntil = max(r.promisedUntil, until)
	return until
}

// PromisedUntil implements Lease.
func (r *Request) PromisedUntil() loop.Time { return r.promisedUntil }

// Shorten implements Lease.
func (r *Request) Shorten(span time.Duration) {
	r.promisedUntil = min(r.promisedUntil, r.m.s.Now()+span+DriftMargin(span))
}

// CutOff implements Lease.
func (r *Request) CutOff(ttl time.Duration) bool {
	state := r.m.s.State()
	return (state == session.Stale || state == session.Stuck) && r.m.s.ProvenUntil() < r.m.s.Now()+ttl
}

// Progressing implements Lease.
func (r *Request) Progressing() bool {
	return (r.state == seizing || r.state == resuming || r.state == persisting) && r.m.s.Active()
}

// mayBeWorking reports whether the client of a request with an admitted znode counts as its holder.
func (r *Request) mayBeWorking() bool {
	// A client whose stream the broker has ended holds on under its promise, and may yet resume.
	holdsOn := r.state == lingering && r.ending.cause != revoked && r.resumable() && r.m.s.Now() < r.promisedUntil
	return r.state == holding || (r.state < holding && r.ticket != nil) || holdsOn
}
