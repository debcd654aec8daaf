package lockengine

import "github.com/lockbroker/lockbroker/lockengine/layout"

// Release ends the request on its client's word that it has stopped using the lock and will never
// resume. Client.Released follows.
func (r *Request) Release() {
	if r.releasing {
		return
	}
	r.releasing, r.verdict = true, nil
	if r.state == ended {
		r.answerRelease(nil)
		return
	}
	r.state = ending
	r.alarm.Stop()
	// A resume goes through first, since the znodes to release are still the earlier ones.
	if !r.resuming && !r.left {
		r.leave()
	}
}

// Drop ends the request without its client's word, and calls the client no more. The znodes stay
// until the promises have run out.
func (r *Request) Drop() {
	r.client, r.verdict = nobody{}, nil
	if r.state < ending {
		r.state = ending
		r.leaveAfterPromises()
	}
}

// Forfeit is Drop for a client that is known to have stopped using the lock.
func (r *Request) Forfeit() {
	r.promisedUntil = r.s.loop.Now()
	r.Drop()
	if !r.left && r.state != ended {
		r.leaveAfterPromises()
	}
}

func (r *Request) fail(err *Error) {
	if r.state >= ending {
		return
	}
	r.state = ending
	if err.Reason == Busy {
		r.verdict = err
		r.leave()
		return
	}
	r.client.Failed(err)
	r.leaveAfterPromises()
}

func (r *Request) leaveAfterPromises() {
	r.alarm.Stop()
	// A znode that has vanished protects nothing, so there is nothing to wait for.
	vanished := r.claim != nil && r.claim.broken && !r.claim.hasZnodes() && !r.claim.writing
	if left := r.promisedUntil - r.s.loop.Now(); left > 0 && !vanished {
		r.alarm.Set(r.s.loop, left, r.leave)
		return
	}
	r.leave()
}

func (r *Request) leave() {
	r.left, r.resuming = true, false
	switch {
	case r.contender != nil:
		r.contender.withdraw(r, r.end)
	case r.claim == nil:
		r.end()
	case r.claim.leave(r.releasing, r.end):
		r.answerRelease(nil)
	}
}

// end runs when nothing of the request is left in ZooKeeper.
func (r *Request) end() {
	if r.state == ended {
		return
	}
	r.state = ended
	r.s.requests.remove(r)
	if r.verdict != nil {
		r.readHolders()
	} else {
		r.alarm.Stop()
	}
	for _, q := range r.queues {
		q.requests--
		q.letGo()
	}
	r.answerRelease(nil)
}

func (r *Request) answerRelease(err *Error) {
	if r.releasing {
		client := r.client
		r.client = nobody{}
		client.Released(err)
	}
}

func (r *Request) readHolders() {
	q := r.verdict.busyOn
	znodes := make([]layout.Znode, 0, len(q.entries))
	for _, e := range q.entries {
		if !e.leaving() {
			znodes = append(znodes, e.Znode)
		}
	}
	r.s.describe(q.dir, znodes, summary, nil, func(state State) {
		if r.verdict != nil {
			r.verdict.State = &state
			r.deliverVerdict()
		}
	})
}

func (r *Request) deliverVerdict() {
	verdict := r.verdict
	r.verdict = nil
	r.alarm.Stop()
	r.client.Failed(verdict)
}

func (r *Request) sessionEnded(err *Error) {
	active := r.state < ending
	r.state = ended
	r.alarm.Stop()
	switch {
	case active:
		r.client.Failed(err)
	case r.verdict != nil:
		r.deliverVerdict()
	default:
		r.answerRelease(err)
	}
}

type nobody struct{}

func (nobody) Queued(int)      {}
func (nobody) Granted(Grant)   {}
func (nobody) Downgraded()     {}
func (nobody) Failed(*Error)   {}
func (nobody) Released(*Error) {}
