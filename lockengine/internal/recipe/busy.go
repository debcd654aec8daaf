package recipe

import (
	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/queue"
)

// GiveUp makes a request a try: it is cleared, or told Busy as soon as that is known to be true.
func (f *Fair) GiveUp() {
	f.overdue = true
	f.claim.Hurry()
}

// turnAwayOverdue spares those that only znodes about to be deleted keep waiting.
func turnAwayOverdue(q *queue.Queue) {
	for _, p := range q.Overdue() {
		switch f := fairOf(p); {
		case !p.Waiting():
		case !p.Complete():
			q.Look()
		case f.vet(p) && q.Settled() && conflicts(p.Kind, p.Ahead()):
			q.NoteBusy(true)
			f.b.s.Soon(func() { f.client.Busy(q) })
			f.claim.Leave()
		}
	}
}

// shortQueue is the longest that is cheaper to list than to join and leave.
const shortQueue = 24

// Try is GiveUp and Create. A try that is likely to fail is answered from a listing, which saves two
// writes. If the name may be free, it joins after all, two round trips late.
func (f *Fair) Try() {
	f.overdue = true
	p := f.claim.Places()[0]
	q := p.Queue()
	if len(f.claim.Places()) > 1 || !q.WasBusy() || q.Length() > shortQueue {
		f.Create()
		return
	}
	q.AfterBarrierAndListing(func(err error) {
		if err == nil && q.Settled() && conflicts(p.Kind, q.AheadOfNewcomer(p.Kind)) && mismatch(q, p.Kind) == nil {
			f.b.s.Took(count.TriedByLooking)
			f.client.Busy(q)
			return
		}
		q.NoteBusy(false)
		f.Create()
	})
}
