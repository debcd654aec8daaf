package lockengine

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
		case q.blockedByTheLiving(e):
			e.claim.broke(q.busy())
		default:
			q.overdue = append(q.overdue, e)
		}
	}
}

func (q *queue) blockedByTheLiving(waiter *entry) bool {
	var ahead tally
	for _, e := range q.entries {
		if e == waiter || !ahead.admits(waiter.Kind) {
			break
		}
		if !e.leaving() {
			ahead.add(e.Kind)
		}
	}
	return !ahead.admits(waiter.Kind)
}

func (q *queue) busy() *Error {
	err := Errorf(Busy, "%q is busy", q.dir.Name)
	err.busyOn = q
	return err
}
