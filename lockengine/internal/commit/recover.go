package commit

import (
	"bytes"
	"cmp"
	"errors"
	"path"
	"slices"

	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// FenceData is what a fence holds unless it has fenced a Multi off. Both have one length, as a full
// quota refuses any change of size.
var FenceData, fencedOff = []byte{'-'}, []byte{'x'}

// recover finds out what became of a Multi whose reply was lost. Sending it again could leave a
// second znode that nobody owns.
//
// It sets the fence at the version that the Multi expected. Only one of the two can ever succeed,
// and the fence's data then shows which.
func (l *lane) recover(b *Batch, cause error) {
	s := l.c.s
	if !errors.Is(cause, store.ErrDisconnected) {
		s.Complain(cause)
		s.Later(s.TickPeriod(), func() { l.recover(b, store.ErrDisconnected) })
		return
	}
	s.Repeatable([]store.Op{l.fence(fencedOff)}, func(_ []store.Result, err error) {
		if _, refused := errors.AsType[*store.OpError](err); err != nil && !refused {
			l.recover(b, err)
			return
		}
		s.For(session.Locks).Get(l.fencePath, func(fence store.Node, err error) {
			switch l.c.Prove(); {
			case err != nil || fence.Stat.Version != l.version+1:
				s.Lose("its znode was changed from outside")
			case bytes.Equal(fence.Data, fencedOff):
				s.Took(count.FencedOff)
				l.version = fence.Stat.Version
				l.again(b.writes)
				l.c.settled()
			default:
				s.Took(count.FoundCommitted)
				l.findResults(b, fence.Stat)
			}
		})
	})
}

// made is a sequential znode that a Multi created.
type made struct {
	path string
	data []byte
}

// findResults rebuilds the reply of a Multi that is known to have committed.
func (l *lane) findResults(b *Batch, fence store.Stat) {
	var dirs []string
	prefixes := map[string]bool{}
	for _, op := range b.ops {
		if op.Sequential {
			dirs, prefixes[op.Path] = append(dirs, path.Dir(op.Path)), true
		}
	}
	slices.Sort(dirs)
	var found []made
	var trouble error
	reader := l.c.s.For(session.Locks)
	loop.Each(slices.Compact(dirs), func(dir string, next func()) {
		reader.Children(dir, func(children []string, err error) {
			trouble = cmp.Or(trouble, err)
			children = slices.DeleteFunc(children, func(child string) bool { return !prefixes[prefixOf(dir+"/"+child)] })
			loop.Each(children, func(child string, next func()) {
				reader.Get(dir+"/"+child, func(node store.Node, err error) {
					if trouble = cmp.Or(trouble, session.UnlessMissing(err)); node.Stat.Czxid == fence.Mzxid {
						found = append(found, made{dir + "/" + child, node.Data})
					}
					next()
				})
			}, next)
		})
	}, func() {
		if trouble != nil {
			l.c.s.Lose("it cannot read what it wrote: " + trouble.Error())
			return
		}
		results := match(b.ops, found)
		results[0].Stat = fence
		l.commit(b, results)
	})
}

func prefixOf(sequential string) string { return sequential[:max(len(sequential)-sequenceBytes, 0)] }

// match gives each znode to the operation that made it. Two may share a prefix, and then their data
// tells them apart, unless somebody has changed it since.
func match(ops []store.Op, found []made) []store.Result {
	slices.SortFunc(found, func(a, b made) int { return cmp.Compare(a.path, b.path) })
	byPrefix := map[string][]made{}
	for _, m := range found {
		byPrefix[prefixOf(m.path)] = append(byPrefix[prefixOf(m.path)], m)
	}
	results := make([]store.Result, len(ops))
	for _, anyData := range []bool{false, true} {
		for i, op := range ops {
			left := byPrefix[op.Path]
			at := slices.IndexFunc(left, func(m made) bool { return anyData || bytes.Equal(m.data, op.Data) })
			if op.Sequential && results[i].Path == "" && at >= 0 {
				results[i].Path = left[at].path
				byPrefix[op.Path] = slices.Delete(left, at, at+1)
			}
		}
	}
	return results
}
