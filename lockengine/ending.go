package lockengine

import (
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/inspect"
	"github.com/lockbroker/lockbroker/lockengine/internal/queue"
)

// cause is why a request ends.
type cause uint8

const (
	// lapsed: it failed or was dropped, and its client needs no more answers.
	lapsed cause = iota
	revoked
	// busy: the client is told once the request's own znodes have gone, so that they cannot make its
	// next try fail.
	busy
	released
	// releasedEarly: it was released during a resume, so its earlier znodes may remain.
	releasedEarly
)

type ending struct {
	cause    cause
	busyOn   *queue.Queue
	deadlock []Step
}

// Release implements Lease.
func (r *Request) Release() {
	if r.ending.cause >= released {
		return
	}
	r.ending = ending{cause: released}
	switch r.state {
	case resuming:
		r.ending.cause = releasedEarly
		r.leave(r.lock.Withdraw)
	case leaving:
		r.alarm.Stop()
	case explaining, ended:
		r.m.s.Soon(func() {
			r.end()
			r.answerRelease(nil)
		})
	default:
		r.leave(r.lock.Release)
	}
}

// Drop implements Lease.
func (r *Request) Drop() {
	r.client = nobody{}
	if r.state < lingering {
		r.linger()
	}
}

// Forfeit implements Lease.
func (r *Request) Forfeit() {
	r.client, r.promisedUntil = nobody{}, r.m.s.Now()
	if r.state <= lingering {
		r.leave(r.lock.Withdraw)
	}
}

// Detach implements Lease.
func (r *Request) Detach() (forGood bool) {
	r.forgetDeadlock()
	if r.detached = true; r.unplaced() && !r.lock.Stands() {
		r.promisedUntil = r.m.s.Now() // nothing has been written, and nothing will be
		return true
	}
	return false
}

// fail does nothing if err is nil.
func (r *Request) fail(err *Error) {
	if err != nil && r.state < lingering {
		client := r.client
		r.linger()
		client.Failed(err, nil)
	}
}

func (r *Request) revoke() {
	if r.state <= lingering {
		r.ending.cause = revoked
		r.fail(errRevoked)
	}
}

func (r *Request) broke(err *Error) {
	// A znode that has vanished protects nothing, so there is no promise to wait out.
	if r.fail(err); r.state == lingering && !r.lock.Stands() {
		r.leave(r.lock.Withdraw)
	}
}

func (r *Request) linger() {
	left := r.promisedUntil - r.m.s.Now()
	if left <= 0 {
		r.leave(r.lock.Withdraw)
		return
	}
	r.become(lingering)
	r.alarm.Set(r.m.s, left, func() { r.leave(r.lock.Withdraw) })
}

func (r *Request) turnAway(q *queue.Queue, deadlock []Step) {
	if r.state <= waiting {
		r.ending = ending{cause: busy, busyOn: q, deadlock: deadlock}
		r.leave(r.lock.Withdraw)
	}
}

func (r *Request) leave(how func()) {
	if r.become(leaving); r.ending.cause != busy {
		r.alarm.Stop()
	}
	how()
}

// left runs when nothing of the request is left in ZooKeeper.
func (r *Request) left() {
	switch {
	case r.state != leaving:
	case r.ending.cause == busy:
		r.become(explaining)
		r.m.explain(r)
	case r.ending.cause == releasedEarly:
		r.end()
		r.m.engine.ReleaseAgain(r.spec, r.answerRelease)
	default:
		r.end()
		r.answerRelease(nil)
	}
}

func (r *Request) end() {
	if r.state == ended {
		return
	}
	r.become(ended)
	r.alarm.Stop()
	r.m.requests.Remove(r.element)
	r.reserve(-1)
	for _, q := range r.queues {
		q.Close()
	}
}

func (r *Request) answerRelease(err *Error) {
	if client := r.client; r.ending.cause >= released {
		r.client = nobody{}
		client.Released(err)
	}
}

// explain reads the holders once for all who were turned away from a queue in this task.
func (m *member) explain(r *Request) {
	q := r.ending.busyOn
	if m.explaining[q] = append(m.explaining[q], r); len(m.explaining[q]) > 1 {
		return
	}
	m.s.Soon(func() {
		requests := m.explaining[q]
		delete(m.explaining, q)
		first, holders, waiters := q.Holders(inspect.SummaryHolders)
		m.inspector.Describe(q.Dir(), first, holders, waiters, func(state State) {
			for _, r := range requests {
				r.end()
				r.tellBusy(&state)
			}
		})
	})
}

func (r *Request) tellBusy(state *State) {
	if q := r.ending.busyOn; q != nil {
		err := fault.Errorf(Busy, "%q is busy", q.Dir().Name)
		err.Deadlock, r.ending = r.ending.deadlock, ending{}
		r.client.Failed(err, state)
	}
}

func (r *Request) verdictIsLate() {
	if r.tellBusy(nil); r.state == arriving {
		r.fail(overloaded(minRetryAfter))
	}
	r.fail(fault.ErrTooSlow)
}

func (r *Request) sessionEnded(err *Error) {
	if r.state == arriving {
		r.lock.Withdraw()
	}
	active := r.state < lingering
	if r.end(); active {
		r.client.Failed(err, nil)
		return
	}
	r.tellBusy(nil)
	r.answerRelease(err)
}
