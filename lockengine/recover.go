package lockengine

import (
	"bytes"
	"errors"
	"strings"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

var fencedOff = []byte("fenced")

// recover finds out what became of a Multi whose reply was lost. Sending it again could leave a
// second znode that nobody owns.
//
// It sets the fence at the version that the Multi expected. Only one of the two can ever succeed,
// and the fence's data then shows which.
func (l *lane) recover(b *batch, cause error) {
	s := l.s
	if !errors.Is(cause, store.ErrDisconnected) {
		s.complain(cause)
		s.after(s.tickPeriod(), func() { l.recover(b, store.ErrDisconnected) })
		return
	}
	s.repeatable([]store.Op{l.fence(fencedOff)}, func(err error) {
		var refusal *store.OpError
		if err != nil && !errors.As(err, &refusal) {
			l.recover(b, err)
			return
		}
		s.get(s.path(), func(fence store.Node, err error) {
			switch {
			case err != nil || fence.Stat.Version != l.version+1:
				s.abandon("its znode was changed from outside")
			case bytes.Equal(fence.Data, fencedOff):
				l.version, l.wanted = fence.Stat.Version, true
				l.resume(b.writes)
			default:
				l.wanted = true
				l.findResults(b, fence.Stat)
			}
		})
	})
}

// findResults rebuilds the reply of a Multi that is known to have committed.
func (l *lane) findResults(b *batch, fence store.Stat) {
	results := make([]store.Result, len(b.ops))
	results[0].Stat = fence
	var dirs []string
	created := map[string][]int{}
	for i, op := range b.ops {
		if op.Sequential {
			dir := subject(op)
			if created[dir] == nil {
				dirs = append(dirs, dir)
			}
			created[dir] = append(created[dir], i)
		}
	}
	var trouble error
	note := func(err error) {
		if err != nil && !errors.Is(err, store.ErrNoNode) {
			trouble = err
		}
	}
	each(dirs, func(dir string, next func()) {
		l.s.children(dir, func(children []string, err error) {
			note(err)
			each(created[dir], func(i int, next func()) {
				l.findCreated(b.ops[i], fence.Mzxid, children, &results[i], note, next)
			}, next)
		})
	}, func() {
		if trouble != nil {
			l.s.abandon("it cannot read what it wrote: " + trouble.Error())
			return
		}
		l.commit(b, results)
	})
}

// findCreated looks among children for the znode that op made. The prefix alone is not enough, as
// a faulty client may use one lease id twice.
func (l *lane) findCreated(op store.Op, zxid int64, children []string, result *store.Result, note func(error), done func()) {
	dir, prefix := splitPath(op.Path)
	var candidates []string
	for _, child := range children {
		if strings.HasPrefix(child, prefix) {
			candidates = append(candidates, dir+"/"+child)
		}
	}
	each(candidates, func(path string, next func()) {
		l.s.get(path, func(node store.Node, err error) {
			note(err)
			if err == nil && node.Stat.Czxid == zxid && bytes.Equal(node.Data, op.Data) {
				result.Path = path
			}
			next()
		})
	}, done)
}

func splitPath(path string) (dir, name string) {
	cut := strings.LastIndexByte(path, '/')
	return path[:cut], path[cut+1:]
}
