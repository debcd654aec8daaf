package lockengine

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

var errLeaseGone = Errorf(LeaseExpired, "the lease had ended before this resume")

// found is the znode that an earlier stream of a request left in one queue.
type found struct {
	layout.Znode
	record layout.Record
	stat   store.Stat
}

// resume takes over the znodes of the request's earlier streams. The barrier makes sure that a
// lagging server cannot hide them.
func (r *Request) resume() {
	r.s.lane.barrier(r.findEarlier)
}

func (r *Request) findEarlier() {
	c := r.claim
	if c == nil || c.state != outside {
		return
	}
	earlier := make([]*found, len(c.entries))
	var trouble error
	each(c.entries, func(e *entry, next func()) {
		e.q.find(e.ID, func(f *found, err error) {
			earlier[slices.Index(c.entries, e)], trouble = f, cmp.Or(trouble, err)
			next()
		})
	}, func() {
		switch {
		case c.state != outside:
		case trouble != nil:
			c.broke(refusedBy(trouble))
		default:
			r.takeOver(earlier)
		}
	})
}

// find reads the latest znode with an id, or gives nil.
func (q *queue) find(id string, done func(*found, error)) {
	q.afterListing(func(err error) {
		var latest *entry
		for _, e := range q.entries {
			// A znode that came too late for the directory's numbers was never a place in the queue.
			isPlace := e.Seq < renewalSeq || q.dir.Shared()
			if e.ID == id && isPlace && (latest == nil || e.Attempt > latest.Attempt) {
				latest = e
			}
		}
		if err != nil || latest == nil {
			done(nil, err)
			return
		}
		z := latest.Znode
		q.s.get(latest.path(), func(node store.Node, err error) {
			if errors.Is(err, store.ErrNoNode) {
				q.find(id, done)
				return
			}
			record, _ := layout.Decode[layout.Record](node.Data) // a spoilt record has no seal to match
			done(&found{Znode: z, record: record, stat: node.Stat}, err)
		})
	})
}

func (r *Request) takeOver(earlier []*found) {
	c, held := r.claim, r.ticket != nil
	for _, f := range earlier {
		if err := r.objectionTo(f); err == nil {
			continue
		} else if held || err.Reason == Invalid || err.Reason == ZnodeDeleted {
			c.broke(err)
		} else {
			r.queueAnew()
		}
		return
	}
	if slices.ContainsFunc(earlier, func(f *found) bool { return !bytes.Equal(f.record.Seal, earlier[0].record.Seal) }) {
		// Places from two joins could be in opposite orders with a third request, and deadlock it.
		// A second look tells that from a delayed resume that landed between the reads.
		if r.lookedTwice = !r.lookedTwice; r.lookedTwice {
			r.findEarlier()
		} else {
			r.queueAnew()
		}
		return
	}
	w := &replaceWrite{
		c:      c,
		wanted: func() bool { return c.state == outside },
		done:   r.tookOver,
		failed: func(_ *entry, err error) {
			if errors.Is(err, store.ErrNoNode) || errors.Is(err, store.ErrBadVersion) {
				r.findEarlier()
			} else {
				c.broke(refusedBy(err))
			}
		},
	}
	for i, f := range earlier {
		e := c.entries[i]
		e.Seq = f.Seq
		e.token, e.since = f.record.FirstToken(f.stat.Czxid), cmp.Or(f.record.Since, f.stat.Ctime)
		if f.Kind.IsTurn() {
			e.token = r.ticket.Token
		}
		w.swaps = append(w.swaps, swap{old: f.Znode, version: f.stat.Version, new: e.Named(e.q.dir.Shared())})
	}
	if held {
		c.secret, c.record.Seal, c.record.Held = r.ticket.Secret, earlier[0].record.Seal, true
	}
	r.replaceOnceProven(w)
}

func (r *Request) queueAnew() {
	r.resuming = false
	r.enter()
}

// objectionTo says why the request cannot take a znode over.
func (r *Request) objectionTo(f *found) *Error {
	asked, held := r.spec.kind(), r.ticket != nil
	switch {
	case f == nil:
		return errLeaseGone
	case f.Attempt >= r.spec.Resume.Attempt:
		return errVanished
	case held && !r.ticket.Opens(f.record, r.spec.Identity):
		return errLeaseGone
	case f.record.Revoked:
		return errRevoked
	case f.Kind.IsTurn() && held && asked.Class == layout.Exclusive:
		if pass := r.ticket.Token - f.record.FirstToken(f.stat.Czxid); pass < f.record.Pass || pass >= layout.TurnTokens {
			return errLeaseGone
		}
		return nil
	case f.Kind == asked, held && f.Kind.Class == layout.Exclusive && asked.Class == layout.Shared:
		return nil
	default:
		return Errorf(Invalid, "resume: the request differs in kind or mode from the one that it continues")
	}
}

// replaceOnceProven waits until this session is sure to outlive the promises that it inherits.
// Otherwise its expiry could free the lock under them.
func (r *Request) replaceOnceProven(w *replaceWrite) {
	switch {
	case w.c.state != outside:
	case r.ticket == nil || r.s.proof.until >= r.promisedUntil:
		w.c.write(w)
	default:
		r.s.onProof = append(r.s.onProof, func() { r.replaceOnceProven(w) })
	}
}

func (r *Request) tookOver() {
	c := r.claim
	r.resuming = false
	if c == nil || c.state != outside {
		return
	}
	c.state = placed
	for _, e := range c.entries {
		e.vetted, e.clear = true, r.ticket != nil
		e.q.positions.untold = true
		if e.clear {
			e.deleteLeftovers()
		}
		if e.clear && e.Kind.Capacity() == 1 {
			e.q.dropAhead(e)
		}
	}
	r.claimPlaced(c)
	if r.ticket != nil && c.state == placed {
		c.entryCleared()
	}
}

// isLeftover reports whether a znode is ahead of a holder's although it conflicts with it. It was
// released on the holder's first broker, and would block others until that session expires. Among a
// semaphore's znodes there is no telling which those are.
func isLeftover(z, holder layout.Znode) bool {
	return z.Seq < holder.Seq && z.Kind.Class != layout.Foreign && (z.Kind != holder.Kind || holder.Kind.Capacity() == 1)
}

func (e *entry) deleteLeftovers() {
	q := e.q
	for _, ahead := range q.entries[:slices.Index(q.entries, e)] {
		if ahead.claim != nil || !isLeftover(ahead.Znode, e.Znode) {
			continue
		}
		paths := []string{ahead.path()}
		if companion := q.companionOf(ahead.Znode); companion != "" {
			paths = append(paths, companion)
		}
		// The view may be newer than the resume. It counts only while our own znode exists.
		ours := store.Op{Kind: store.Check, Path: e.path(), Version: store.AnyVersion}
		q.s.lane.submit(plainWrite{ops: append([]store.Op{ours}, deletions(paths)...), done: func(store.Op, error) {}})
	}
}
