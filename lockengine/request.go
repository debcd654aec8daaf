package lockengine

import (
	"time"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// verdictPatience is how long a try, or a wait that has run out, waits for ZooKeeper's word.
const verdictPatience = 3 * time.Second

// Client hears what becomes of a Request. Its methods must not block, and may call no method of
// the engine but Request.Promise.
type Client interface {
	// Queued gives a position, or 0 under the unfair policy.
	Queued(position int)
	Granted(Grant)
	Downgraded()
	// Failed ends a wait, or reports that a held lock is lost. The znodes stay until Release, or
	// until the promises have run out.
	Failed(*Error)
	// Released answers Release. With an error, it is not known whether the lock is free.
	Released(*Error)
}

// Grant describes a granted request.
type Grant struct {
	// Tokens has one for each name.
	Tokens []int64
	// Ticket is set for a resumable request.
	Ticket       []byte
	CanDowngrade bool
}

type requestState int

const (
	waiting requestState = iota
	holding
	// ending: the client has been told of a failure, or has let go. The znodes may remain.
	ending
	ended
)

// Request is one client's wish for a lock, and then its hold.
type Request struct {
	s      *session
	spec   Spec
	client Client
	queues []*queue
	// A request has a claim of its own, or else waits or holds through the name's contender.
	claim     *claim
	contender *contender
	// pass is which of a turn's grants an unfair request got.
	pass   int64
	ticket *layout.Ticket

	state requestState
	since loop.Time
	// resuming is set until the earlier znodes have been taken over.
	resuming    bool
	lookedTwice bool
	overdue     bool
	told        bool
	position    int
	releasing   bool
	revoked     bool
	left        bool
	// verdict is a Busy that waits for the request's own znodes to go, so that they cannot make a
	// later try fail.
	verdict       *Error
	promisedUntil loop.Time
	alarm         loop.Alarm
	prev, next    *Request
}

// Acquire starts a request. The client is called only in later tasks.
func (e *Engine) Acquire(spec Spec, client Client) (*Request, *Error) {
	dirs, err := e.dirsOf(&spec)
	if err != nil {
		return nil, err
	}
	now := e.loop.Now()
	r := &Request{spec: spec, client: client, since: now, promisedUntil: now}
	if r.ticket, err = spec.ticket(); err != nil {
		return nil, err
	}
	if r.ticket != nil {
		r.promisedUntil = now + spec.Resume.Remaining + DriftMargin(spec.Resume.Remaining)
	}
	if r.s, err = e.sessionFor(dirs, znodeCost(dirs, spec.Unfair)); err != nil {
		return nil, err
	}
	if spec.Resume != nil && r.s.registered && !r.s.connected {
		return nil, r.s.outage() // its client has little time, and perhaps a better broker
	}
	if err := e.objectionOfRivals(dirs); err != nil {
		return nil, err
	}
	r.s.requests.add(r)
	r.queues = make([]*queue, len(dirs))
	for i, dir := range dirs {
		r.queues[i] = r.s.queueOf(dir)
		r.queues[i].requests++
	}
	r.start()
	return r, nil
}

func (r *Request) start() {
	if r.ticket == nil && r.spec.Wait == 0 {
		r.becomeOverdue()
	} else if r.ticket == nil && r.spec.Wait > 0 {
		r.alarm.Set(r.s.loop, r.spec.Wait, r.waitRanOut)
	}
	// An unfair waiter has no znode to take over.
	if r.resuming = r.spec.Resume != nil && (r.ticket != nil || !r.spec.Unfair); r.resuming {
		r.claim = r.newClaim()
		r.resume()
		return
	}
	r.enter()
}

// enter queues the request anew. A try never waits, so it is the same under both policies.
func (r *Request) enter() {
	switch {
	case r.releasing:
		r.leave()
	case r.spec.Unfair && !r.overdue:
		r.queues[0].contend(r)
	case r.shouldLookFirst():
		r.lookBeforeTrying()
	default:
		if r.claim == nil {
			r.claim = r.newClaim()
		}
		r.claim.join()
	}
}

func (r *Request) newClaim() *claim {
	z := layout.Znode{Kind: r.spec.kind()}
	if r.spec.Resume != nil {
		z.Attempt = r.spec.Resume.Attempt
	}
	switch {
	case r.ticket != nil:
		z.ID = r.ticket.ID
	case len(r.spec.LeaseID) > 0:
		z.ID = layout.ID(r.spec.Identity, r.spec.LeaseID)
	default:
		z.ID = r.s.engine.newID()
	}
	return r.s.newClaim(r, r.queues, z, &r.spec)
}

func (e *Engine) newID() string {
	secret := e.newSecret()
	return layout.ID("", secret[:])
}

func (r *Request) becomeOverdue() {
	r.overdue = true
	r.alarm.Set(r.s.loop, verdictPatience, func() {
		if r.verdict != nil {
			r.deliverVerdict()
		} else {
			r.fail(errTooSlow)
		}
	})
}

func (r *Request) waitRanOut() {
	r.becomeOverdue()
	if c := r.contender; c != nil {
		c.withdraw(r, func() {})
		r.enter()
	} else {
		r.claim.overdue()
	}
}

func (r *Request) granted() bool { return r.state == holding }

// unplaced reports whether the request waits without a place in the queue to lose.
func (r *Request) unplaced() bool {
	return r.state == waiting && (r.claim == nil || r.claim.state != placed)
}

func (r *Request) claimPlaced(c *claim) {
	if r.releasing && !r.left {
		r.leave()
	} else if r.overdue {
		c.overdue()
	}
}

func (r *Request) claimQueued(_ *claim, position int) {
	if r.state == waiting && !r.overdue && (!r.told || position != r.position) {
		r.told, r.position = true, position
		r.client.Queued(position)
	}
}

func (r *Request) claimCleared(c *claim) { r.grant(c) }

func (r *Request) claimBroke(_ *claim, err *Error) {
	if r.resuming && err.Reason != LeaseExpired {
		r.answerRelease(err) // the earlier znodes are still there
	}
	r.resuming = false
	if r.releasing && !r.left {
		r.leave()
	}
	r.fail(err)
}

func (r *Request) holder() *Request {
	// A client whose stream the broker has ended holds on under its promise, and may yet resume.
	holdsOn := r.state == ending && !r.releasing && !r.revoked && len(r.spec.LeaseID) > 0 && r.s.loop.Now() < r.promisedUntil
	if r.state == holding || (r.state == waiting && r.ticket != nil) || holdsOn {
		return r
	}
	return nil
}

// grant tells the client as soon as the session is proven alive.
func (r *Request) grant(c *claim) {
	s := r.s
	if r.state != waiting || s.engine.draining {
		return
	}
	if !s.proven() {
		s.onProof = append(s.onProof, func() { r.grant(c) })
		return
	}
	r.state = holding
	r.alarm.Stop()
	grant := Grant{Tokens: make([]int64, len(c.entries)), CanDowngrade: r.canDowngrade()}
	for i, e := range c.entries {
		grant.Tokens[i] = r.token(e)
	}
	if len(r.spec.LeaseID) > 0 {
		grant.Ticket = layout.Ticket{ID: c.entries[0].ID, Secret: c.secret, Token: grant.Tokens[0]}.Bytes()
	}
	r.client.Granted(grant)
}

func (r *Request) token(e *entry) int64 { return e.token + r.pass }

func (r *Request) canDowngrade() bool {
	for _, q := range r.queues {
		if q.dir.Shared() {
			return false
		}
	}
	return !r.spec.Unfair && r.spec.kind().Class == layout.Exclusive
}

// Promise undertakes that nobody else is granted the lock before the time that it returns: ttl
// after from, or sooner if the session cannot be proven to last that long.
func (r *Request) Promise(from loop.Time, ttl time.Duration) loop.Time {
	until := min(from+ttl, r.s.proof.until)
	r.promisedUntil = max(r.promisedUntil, until)
	return until
}

// PromisedUntil is when the last promise ends.
func (r *Request) PromisedUntil() loop.Time { return r.promisedUntil }

// Shorten cuts the promises made so far to span from now, on the client's word that it has done so.
func (r *Request) Shorten(span time.Duration) {
	r.promisedUntil = min(r.promisedUntil, r.s.loop.Now()+span+DriftMargin(span))
}

// Stranded reports whether the request's session has had no word from ZooKeeper for a while, and
// cannot be proven to last for ttl. Another broker may do better.
func (r *Request) Stranded(ttl time.Duration) bool {
	return r.s.stale && r.s.proof.until < r.s.loop.Now()+ttl
}

// Downgrade turns an exclusive hold into a shared one.
func (r *Request) Downgrade() *Error {
	if r.state != holding || !r.canDowngrade() {
		return Errorf(Invalid, "downgrade: needs a fair, exclusive lock that has been granted, outside shared directories")
	}
	r.spec.Shared = true
	r.claim.downgrade(func() {
		if r.state == holding {
			r.client.Downgraded()
		}
	})
	return nil
}
