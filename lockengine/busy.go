package lockengine

import "github.com/lockbroker/lockbroker/lockengine/layout"

// judgeOverdue answers busy to tries, and to waits that have run out, once that is known to be true.
func (q *queue) judgeOverdue() {
	overdue := q.overdue
	q.overdue = nil
	for _, e := range overdue {
		switch {
		case !e.waiting() || !e.inView:
		case !e.seen:
			q.list()
			q.overdue = append(q.overdue, e)
		case !q.vet(e):
		case q.blockedByTheLiving(e.Kind, e):
			q.wasBusy = true
			e.claim.broke(q.busy())
		default:
			q.overdue = append(q.overdue, e)
		}
	}
}

// shouldLookFirst picks the tries that are likely to fail. In a long queue that this session knows,
// joining and leaving is cheaper than a listing.
func (r *Request) shouldLookFirst() bool {
	q := r.queues[0]
	return r.overdue && r.claim == nil && len(r.queues) == 1 && q.wasBusy && len(q.entries) <= backlog
}

// lookBeforeTrying answers a try from a listing, where joining and leaving would take two writes. If
// the name may be free, the try joins after all, two round trips late.
func (r *Request) lookBeforeTrying() {
	q, kind := r.queues[0], r.spec.kind()
	r.s.lane.barrier(func() {
		q.afterListing(func(err error) {
			switch {
			case r.state != waiting:
			case err == nil && q.blockedByTheLiving(kind, nil) && q.otherKindThan(kind) == nil:
				r.fail(q.busy())
			default:
				q.wasBusy = false
				r.enter()
			}
		})
	})
}

// blockedByTheLiving looks at the znodes ahead of a waiter, or at all of them if it is nil.
func (q *queue) blockedByTheLiving(kind layout.Kind, waiter *entry) bool {
	var ahead tally
	for _, e := range q.entries {
		if e == waiter || !ahead.admits(kind) {
			break
		}
		if !e.leaving() {
			ahead.add(e.Kind)
		}
	}
	return !ahead.admits(kind)
}

func (q *queue) busy() *Error {
	err := Errorf(Busy, "%q is busy", q.dir.Name)
	err.busyOn = q
	return err
}
