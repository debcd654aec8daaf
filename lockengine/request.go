package lockengine

import (
	"cmp"
	"container/list"
	"math"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/deadlock"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/queue"
	"github.com/lockbroker/lockbroker/lockengine/internal/recipe"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// verdictPatience is how long a try, or a wait that has run out, waits for ZooKeeper's word.
const verdictPatience = 3 * time.Second

type requestState uint8

const (
	// arriving: it has not been let in.
	arriving requestState = iota
	// seizing: it is being made durable at once, in the hope that its names are unused.
	seizing
	// resuming: it is taking its earlier znodes over.
	resuming
	// joining: its znodes are being made.
	joining
	waiting
	// cleared: the lock is its own, and the grant waits for proof of the session.
	cleared
	// persisting: its znodes are being made durable.
	persisting
	holding
	// lingering: it has ended, and its znodes stay until the promises have run out.
	lingering
	leaving
	// explaining: it was busy, and the holders are being read.
	explaining
	ended
)

var requestMoves = loop.Moves[requestState]{
	arriving:   {seizing, resuming, joining, lingering, leaving, ended},
	seizing:    {resuming, joining, lingering, leaving, ended},
	resuming:   {joining, waiting, lingering, leaving, ended},
	joining:    {joining, waiting, cleared, lingering, leaving, ended},
	waiting:    {joining, cleared, lingering, leaving, ended},
	persisting: {lingering, leaving, ended},
	cleared:    {persisting, holding, lingering, leaving, ended},
	holding:    {lingering, leaving, ended},
	lingering:  {leaving, ended},
	leaving:    {explaining, ended},
	explaining: {ended},
	ended:      {},
}

// Request is one client's wish for a lock, and then its hold.
type Request struct {
	m       *member
	tenant  *tenant
	element *list.Element
	spec    Spec
	ticket  *layout.Ticket
	client  Client
	dirs    []layout.Dir
	queues  []*queue.Queue
	cost    int
	// durable means that its grant will need no session. That waits while it is detached from its client.
	durable, detached bool

	state  requestState
	ending ending
	lock   recipe.Lock
	hold   recipe.Hold
	// position is the last that the client was told, or -1.
	position                           int
	startedAt, waitEnds, promisedUntil loop.Time
	// followed is set while a wait may be part of a deadlock.
	followed *deadlock.Wait
	alarm    loop.Alarm
}

// Acquire starts a request.
func (e *Engine) Acquire(spec Spec, client Client) (Lease, *Error) {
	dirs, invalid := e.dirsOf(&spec)
	if handle, ok := spec.handle(); ok && invalid == nil {
		return e.reclaim(&spec, handle, client)
	}
	ticket, badTicket := spec.ticket()
	if err := cmp.Or(invalid, badTicket, e.outage(), e.objectionOfRivals(dirs...)); err != nil {
		return nil, err
	}
	durable := e.needsNoSession(&spec)
	spec.Unfair = spec.Unfair && !durable // a turn has no znode for each of its holders
	now := e.loop.Now()
	r := &Request{spec: spec, dirs: dirs, ticket: ticket, client: client, durable: durable, position: -1, startedAt: now, waitEnds: math.MaxInt64, promisedUntil: now}
	for _, dir := range dirs {
		r.cost += dir.Cost(spec.Unfair)
	}
	// An unfair waiter has no znode to take over.
	resumes := spec.Resume != nil && (ticket != nil || !spec.Unfair)
	if !resumes {
		if err := e.objectionToNewcomer(r); err != nil {
			return nil, err
		}
	}
	m := e.memberFor(dirs[0].Name, r.cost, resumes || e.isLarge(spec.Tenant))
	if m == nil {
		return nil, fault.Errorf(LimitExceeded, "the broker's %d ZooKeeper sessions are full (--max-sessions)", len(e.members))
	}
	if spec.Resume != nil && m.s.State() == session.Working && !m.s.Connected() {
		return nil, m.s.Outage() // its client has little time, and perhaps a better broker
	}
	r.m, r.element, r.queues = m, m.requests.PushBack(r), make([]*queue.Queue, len(dirs))
	r.reserve(+1)
	for i, dir := range dirs {
		r.queues[i] = m.table.Open(dir)
	}
	switch {
	case ticket != nil:
		r.promisedUntil = now + spec.Resume.Remaining + DriftMargin(spec.Resume.Remaining)
	case spec.Wait == 0:
		r.waitEnds = now
		r.alarm.Set(e.loop, verdictPatience, r.verdictIsLate)
	case spec.Wait > 0:
		r.waitEnds = now + spec.Wait
		r.alarm.Set(e.loop, spec.Wait, r.waitRanOut)
	}
	if resumes && !spec.Detached {
		r.resume(r.newFair())
	} else {
		r.knock()
	}
	return r, nil
}

func (r *Request) become(next requestState) {
	r.count(-1)
	if requestMoves.Make(&r.state, next); next != waiting {
		r.forgetDeadlock()
	}
	r.count(+1)
}

func (r *Request) count(sign int) {
	switch r.state {
	case resuming:
		if r.m.engine.resuming += sign; r.spec.Detached {
			r.countJoining(sign)
		}
	case seizing, joining, persisting:
		r.countJoining(sign)
	default:
	}
}

func (r *Request) overdue() bool { return r.m.s.Now() >= r.waitEnds }

// enter queues the request anew. A try never waits, so it is the same under both policies.
func (r *Request) enter() {
	if r.spec.Unfair && !r.overdue() {
		r.become(joining)
		r.lock = r.m.recipes.Unfair((*requestClient)(r), r.queues[0], recipe.Wish{Record: r.record(), Identity: r.spec.Identity})
		return
	}
	switch fair := r.newFair(); {
	case !r.durable:
		r.join(fair)
	case r.spec.Detached && r.spec.Resume != nil: // a repeated call holds no promise, so it has waited at the door
		r.seize(fair, func() { r.resume(fair) })
	default:
		r.seize(fair, func() { r.join(fair) })
	}
}

func (r *Request) join(fair *recipe.Fair) {
	if r.become(joining); r.overdue() {
		fair.Try()
	} else {
		fair.Create()
	}
}

func (r *Request) record() layout.Record {
	return layout.Record{Owner: r.spec.Owner, Value: r.spec.Value, Unfair: r.spec.Unfair, Held: r.ticket != nil}
}

func (r *Request) newFair() *recipe.Fair {
	wish := recipe.Wish{Znode: layout.Znode{Kind: r.spec.kind()}, Record: r.record(), Identity: r.spec.Identity}
	if r.spec.Resume != nil {
		wish.Znode.Attempt = r.spec.Resume.Attempt
	}
	switch secrets := r.m.engine.secrets; {
	case r.ticket != nil:
		wish.Znode.ID, wish.Secret = r.ticket.ID, r.ticket.Secret
	case r.resumable():
		wish.Znode.ID, wish.Secret = layout.ID(r.spec.Identity, r.spec.LeaseID), secrets.Secret()
	default:
		wish.Znode.ID = secrets.ID()
	}
	if r.resumable() {
		wish.Record.Seal = layout.Seal(r.spec.Identity, wish.Secret)
	}
	fair := r.m.recipes.Fair((*requestClient)(r), r.queues, wish)
	r.lock = fair
	return fair
}

func (r *Request) resumable() bool { return len(r.spec.LeaseID) > 0 }

// unplaced reports whether the request has no place in a queue to lose. An unfair waiter never has.
func (r *Request) unplaced() bool {
	_, unfair := r.lock.(*recipe.Unfair)
	return r.state <= joining || (unfair && r.state == waiting)
}

func (r *Request) waitRanOut() {
	r.waitEnds = r.m.s.Now()
	if r.alarm.Set(r.m.s, verdictPatience, r.verdictIsLate); r.state >= leaving { // it is a deadlock's victim
		return
	}
	switch lock := r.lock.(type) {
	case *recipe.Fair:
		lock.GiveUp()
	case *recipe.Unfair:
		if r.state != cleared {
			lock.Abandon()
			r.enter()
		}
	}
}

// grant tells the client as soon as the session is proven alive.
func (r *Request) grant() {
	if r.state != cleared || r.m.engine.draining {
		return
	}
	if r.durable {
		if !r.detached {
			r.persist()
		}
		return
	}
	if !r.m.s.Proven() {
		r.m.s.AfterWrite(r.grant)
		return
	}
	r.become(holding)
	r.alarm.Stop()
	places := r.hold.Claim.Places()
	grant := Grant{Tokens: make([]int64, len(places)), CanDowngrade: r.spec.canDowngrade(r.dirs)}
	for i, p := range places {
		grant.Tokens[i] = r.hold.Token(p)
	}
	if r.resumable() {
		grant.Ticket = layout.Ticket{ID: places[0].ID, Secret: r.hold.Secret, Token: grant.Tokens[0]}.Bytes()
		grant.Bookmark = r.bookmark(r.hold, true)
	}
	r.client.Granted(grant)
}

// Downgrade implements Lease.
func (r *Request) Downgrade() *Error {
	if r.state != holding || !r.spec.canDowngrade(r.dirs) {
		return errCannotDowngrade
	}
	r.spec.Shared = true
	r.hold.Claim.Downgrade(func() {
		if r.state == holding {
			r.client.Downgraded()
		}
	})
	return nil
}

// requestClient is a Request as its recipe sees it.
type requestClient Request

func (c *requestClient) Placed() {
	if r := (*Request)(c); r.state <= joining {
		r.become(waiting)
	}
}

func (c *requestClient) Queued(position int) {
	if r := (*Request)(c); r.state <= waiting && !r.overdue() && position != r.position {
		var bookmark []byte
		if fair, ok := r.lock.(*recipe.Fair); ok && r.resumable() && r.ticket == nil {
			bookmark = r.bookmark(fair.Hold(), false)
		}
		if r.position = position; r.state == waiting {
			r.mindDeadlock(position)
		}
		r.client.Queued(position, bookmark)
	}
}

func (c *requestClient) Foremost() {
	if r := (*Request)(c); r.state == waiting {
		r.mindDeadlock(1)
	}
}

func (c *requestClient) Cleared(hold recipe.Hold) {
	if r := (*Request)(c); r.state <= waiting {
		r.hold = hold
		r.become(cleared)
		r.grant()
	}
}

func (c *requestClient) Busy(q *queue.Queue) { (*Request)(c).turnAway(q, nil) }

func (c *requestClient) Broke(err *Error) { (*Request)(c).broke(err) }

func (c *requestClient) HandedOn() { (*Request)(c).answerRelease(nil) }

func (c *requestClient) Gone() { (*Request)(c).left() }
