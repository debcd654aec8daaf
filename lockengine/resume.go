package lockengine

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/queue"
	"github.com/lockbroker/lockbroker/lockengine/internal/recipe"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
)

var errLeaseGone = fault.Errorf(LeaseExpired, "the lease had ended before this resume")

// resumption takes over the znodes that a request's earlier streams left.
type resumption struct {
	*Request
	fair        *recipe.Fair
	lookedTwice bool
}

func (r *Request) resume(fair *recipe.Fair) {
	r.become(resuming)
	if r.overdue() {
		fair.GiveUp()
	}
	(&resumption{Request: r, fair: fair}).begin()
}

// begin waits for a new session, which has yet to read the key of bookmarks.
func (r *resumption) begin() {
	switch {
	case !r.wanted():
	case r.m.s.State() < session.Working:
		r.m.s.AfterWrite(r.begin)
	default:
		if found := r.bookmarked(); found != nil {
			r.consider(found, count.ResumedByBookmark)
		} else {
			r.find()
		}
	}
}

func (r *resumption) wanted() bool { return r.state == resuming }

func (r *resumption) find() {
	earlier := make([]*queue.Found, len(r.queues))
	var trouble error
	loop.Each(r.queues, func(q *queue.Queue, next func()) {
		q.Find(r.fair.ID(), r.wanted, func(f *queue.Found, err error) {
			earlier[slices.Index(r.queues, q)], trouble = f, cmp.Or(trouble, err)
			next()
		})
	}, func() {
		if r.broke(fault.Refusal(trouble)); r.wanted() {
			r.consider(earlier, count.ResumedByReading)
		}
	})
}

func (r *resumption) consider(found []*queue.Found, how count.Path) {
	earlier := make([]queue.Earlier, len(found))
	for i, f := range found {
		err := r.objectionTo(f)
		switch {
		case err == nil:
		case r.ticket != nil || err.Reason == Invalid || err.Reason == ZnodeDeleted:
			r.broke(err)
			return
		default:
			r.queueAnew()
			return
		}
		if earlier[i] = f.Earlier; f.Kind.IsTurn() {
			earlier[i].Token = r.ticket.Token
		}
	}
	if !slices.ContainsFunc(found, func(f *queue.Found) bool {
		return !bytes.Equal(f.Record.Seal, found[0].Record.Seal) || f.Attempt != found[0].Attempt
	}) {
		if found[0].Durable() {
			r.adopt(found)
		} else {
			r.m.s.Took(how)
			r.takeOver(earlier)
		}
		return
	}
	// Places from two joins could be in opposite orders with a third request, and deadlock it.
	// A second look tells that from a delayed resume that landed between the reads.
	if r.lookedTwice = !r.lookedTwice; r.lookedTwice {
		r.find()
	} else {
		r.queueAnew()
	}
}

// queueAnew is for a waiter whose place has gone. It is a newcomer like any other.
func (r *resumption) queueAnew() {
	r.reserve(-1)
	err := r.m.engine.objectionToNewcomer(r.Request)
	if r.reserve(+1); err != nil {
		r.fail(err)
		return
	}
	r.join(r.fair)
}

// objectionTo says why the request cannot take a znode over.
func (r *resumption) objectionTo(f *queue.Found) *Error {
	asked, held := r.spec.kind(), r.ticket != nil
	switch {
	case f == nil:
		return errLeaseGone
	case f.Attempt >= r.spec.Resume.Attempt && !f.Durable() && !r.spec.Detached:
		return fault.ErrVanished
	case held && !r.ticket.Opens(f.Record, r.spec.Identity), f.Token <= r.m.root.Format().Offset:
		return errLeaseGone
	case f.Record.Revoked:
		return errRevoked
	case f.Kind.IsTurn() && held && asked.Class == layout.Exclusive:
		if pass := r.ticket.Token - f.Token; pass < f.Record.Pass || pass >= layout.TurnTokens {
			return errLeaseGone
		}
		return nil
	case f.Kind == asked, held && f.Kind.Class == layout.Exclusive && asked.Class == layout.Shared:
		return nil
	default:
		return fault.Errorf(Invalid, "resume: the request differs in kind or mode from the one that it continues")
	}
}

// takeOver waits until this session is sure to outlive the promises that it inherits. Otherwise its
// expiry could free the lock under them.
func (r *resumption) takeOver(earlier []queue.Earlier) {
	switch {
	case !r.wanted():
	case r.ticket == nil:
		r.fair.TakeOver(earlier, r.startedAt+r.spec.TTL, r.find)
	case r.m.s.ProvenUntil() >= r.promisedUntil:
		r.fair.TakeOver(earlier, r.promisedUntil, r.find)
	default:
		r.m.s.AfterWrite(func() { r.takeOver(earlier) })
	}
}
