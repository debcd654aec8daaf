package commit

import (
	"errors"
	"path"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// refuse takes the guilty write out and tries the others again.
func (l *lane) refuse(b *Batch, refusal *store.OpError) {
	if refusal.Index == 0 {
		l.c.s.Lose("its znode was changed from outside: " + refusal.Error())
		return
	}
	defer l.c.settled()
	l.c.proofDue = l.c.proofDue || l == &l.c.lanes[0]
	op := b.ops[refusal.Index]
	if op.Kind == store.Create && errors.Is(refusal.Err, store.ErrQuota) {
		l.refuseCreates(b, refusal.Index, refusal.Err)
		return
	}
	guilty, _ := slices.BinarySearch(b.ends, refusal.Index+1)
	tooLarge := errors.Is(refusal.Err, store.ErrTooLarge)
	if slices.ContainsFunc(b.ops[1:b.start(guilty)], func(earlier store.Op) bool { return tooLarge || earlier.Path == op.Path }) {
		// The cause may be an earlier write of this Multi, which has not happened and perhaps never will.
		l.c.s.Took(count.CutMulti)
		l.cutAt = guilty
		l.again(b.writes)
		return
	}
	writes := b.writes
	if !writes[guilty].Refused(op, refusal.Err) {
		writes = slices.Delete(writes, guilty, guilty+1)
	}
	if !l.doubt.refused(guilty, len(b.writes)) {
		l.again(writes)
		return
	}
	// The lane waits, so that its writes keep their order. The session's proof does not.
	l.doubt.paused = true
	l.again(nil)
	l.checkAll(writes, guilty, func(sound []Write) {
		l.doubt.paused, l.doubt.passed = false, len(sound)
		l.again(sound)
	})
}

// refuseCreates answers a full quota, which no read shows, for all the writes that it would refuse one
// by one. The others go again by themselves, or new work could keep releases and proof out for good.
func (l *lane) refuseCreates(b *Batch, guilty int, err error) {
	var others []Write
	for i, w := range b.writes {
		at := slices.IndexFunc(b.opsOf(i), func(op store.Op) bool { return op.Kind == store.Create })
		if at < 0 || b.ends[i] <= guilty || w.Refused(b.opsOf(i)[at], err) {
			others = append(others, w)
		}
	}
	l.firstOnly = l == &l.c.lanes[0]
	l.again(others)
}

// checkFirst lets a new write into a wary lane.
func (l *lane) checkFirst(w Write) {
	l.checkAll([]Write{w}, 0, func(sound []Write) {
		for _, w := range sound {
			l.enqueue(w)
		}
		l.c.wake()
	})
}

// checkAll checks the writes from the given one on, and gives those that are still to be sent.
func (l *lane) checkAll(writes []Write, from int, done func(sound []Write)) {
	var suspects []*Write
	for i := from; i < len(writes); i++ {
		suspects = append(suspects, &writes[i])
	}
	l.doubt.reading += len(writes)
	l.c.s.Soon(func() { // its submitter may be in mid-step
		loop.Each(suspects, l.check, func() {
			l.doubt.reading -= len(writes)
			done(slices.DeleteFunc(writes, func(w Write) bool { return w == nil }))
		})
	})
}

// check reads what a write takes for granted, and sets it to nil if it gives up.
func (l *lane) check(w *Write, done func()) {
	trial := l.newBatch(4)
	trial.build(*w)
	touched := map[string]bool{}
	assumptions := slices.DeleteFunc(trial.ops[1:], func(op store.Op) bool {
		known := touched[subject(op)]
		touched[subject(op)] = true
		return known
	})
	loop.Each(assumptions, func(op store.Op, next func()) {
		l.c.s.For(session.Guesses).Get(subject(op), func(node store.Node, err error) {
			if refusal := foresee(op, node, err); refusal != nil && *w != nil {
				l.c.s.Took(count.CaughtByReading)
				if l.doubt.wrong(); !(*w).Refused(op, refusal) {
					*w = nil
				}
			}
			next()
		})
	}, done)
}

// subject is the znode whose presence decides an operation.
func subject(op store.Op) string {
	if op.Sequential {
		return path.Dir(op.Path)
	}
	return op.Path
}

// foresee returns what ZooKeeper would refuse an operation with, given a read of its subject.
func foresee(op store.Op, node store.Node, err error) error {
	switch wantsAbsent := op.Kind == store.Create && !op.Sequential; {
	case wantsAbsent && err == nil:
		return store.ErrNodeExists
	case !wantsAbsent && errors.Is(err, store.ErrNoNode):
		return store.ErrNoNode
	case op.Kind == store.Delete && err == nil && node.Stat.NumChildren > 0:
		return store.ErrNotEmpty
	case op.Kind != store.Create && err == nil && op.Version != store.AnyVersion && op.Version < node.Stat.Version:
		return store.ErrBadVersion
	default:
		return nil
	}
}
