package lockengine

import (
	"errors"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

// refuse takes the guilty write out and tries the others again.
func (l *lane) refuse(b *batch, refusal *store.OpError) {
	if refusal.Index == 0 {
		l.s.abandon("its znode was changed from outside: " + refusal.Error())
		return
	}
	l.wanted = true
	guilty, _ := slices.BinarySearch(b.ends, refusal.Index+1)
	if slices.ContainsFunc(b.ops[1:b.start(guilty)], func(op store.Op) bool { return op.Path == b.ops[refusal.Index].Path }) {
		// The cause may be an earlier write of this Multi, which has not happened and perhaps never will.
		l.cutAt = guilty
		l.resume(b.writes)
		return
	}
	keep := slices.Repeat([]bool{true}, len(b.writes))
	keep[guilty] = b.writes[guilty].refused(b.ops[refusal.Index], refusal.Err)
	retry := func() {
		var again []write
		for i, w := range b.writes {
			if keep[i] {
				again = append(again, w)
			}
		}
		l.resume(again)
	}
	if l.failures++; l.failures == 1 {
		retry()
		return
	}
	l.probe(b, guilty+1, keep, retry)
}

// probe reads, for each write from the given one on, whether its first operation would be refused.
// ZooKeeper names only one guilty operation per Multi, so many of them would otherwise cost a round
// trip each.
func (l *lane) probe(b *batch, from int, keep []bool, done func()) {
	touched := map[string]bool{}
	var suspects []int
	for i := range b.writes {
		ops := b.ops[b.start(i):b.ends[i]]
		if i >= from && len(ops) > 0 && !touched[subject(ops[0])] {
			suspects = append(suspects, i)
		}
		for _, op := range ops {
			touched[op.Path] = true
		}
	}
	each(suspects, func(i int, next func()) {
		op := b.ops[b.start(i)]
		l.s.get(subject(op), func(_ store.Node, err error) {
			wantsAbsent := op.Kind == store.Create && !op.Sequential
			if wantsAbsent && err == nil {
				keep[i] = b.writes[i].refused(op, store.ErrNodeExists)
			} else if !wantsAbsent && errors.Is(err, store.ErrNoNode) {
				keep[i] = b.writes[i].refused(op, store.ErrNoNode)
			}
			next()
		})
	}, done)
}

// subject is the znode whose presence decides an operation.
func subject(op store.Op) string {
	if op.Sequential {
		dir, _ := splitPath(op.Path)
		return dir
	}
	return op.Path
}
