package sweep

import (
	"errors"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

const (
	// chunk bounds one Multi of deletions, which delays the locks behind it.
	chunk = 1000
	// roomPerDeletion, in bytes, allows for a long root.
	roomPerDeletion = 512
	// Once a Multi is refused within its first few operations, reads find the rest sooner.
	fewOperations = 8
)

// deleteEmpty reads directories and deletes the empty ones.
func deleteEmpty(s *session.Session, dirs []string, done func()) {
	if len(dirs) == 0 {
		done()
		return
	}
	var ops []store.Op
	size := min(len(dirs), chunk)
	loop.Each(dirs[:size], func(path string, next func()) {
		s.For(session.Chores).Get(path, func(dir store.Node, err error) {
			if err == nil && dir.Stat.NumChildren == 0 {
				ops = append(ops, store.Deletion(path))
			}
			next()
		})
	}, func() { deleteMost(s, ops, nil, func() { deleteEmpty(s, dirs[size:], done) }) })
}

// deleteMost deletes directories, leaving those that have been used or deleted meanwhile. Whoever
// used one sweeps it, unless they left before we did: used, if not nil, hears of those.
func deleteMost(s *session.Session, ops []store.Op, used func(path string), done func()) {
	if len(ops) == 0 {
		done()
		return
	}
	size := min(len(ops), chunk, s.MaxRequest()/roomPerDeletion)
	rest := func() { deleteMost(s, ops[size:], used, done) }
	s.Repeatable(ops[:size], func(_ []store.Result, err error) {
		refusal, refused := errors.AsType[*store.OpError](err)
		if used != nil && errors.Is(err, store.ErrBadVersion) {
			used(ops[refusal.Index].Path)
		}
		switch {
		case !refused:
			rest()
		case refusal.Index >= fewOperations || size <= fewOperations:
			deleteMost(s, ops[:refusal.Index], used, func() { deleteMost(s, ops[refusal.Index+1:], used, done) })
		default:
			var dirs []string
			for _, op := range slices.Delete(slices.Clone(ops[:size]), refusal.Index, refusal.Index+1) {
				dirs = append(dirs, op.Path)
			}
			deleteEmpty(s, dirs, rest)
		}
	})
}
