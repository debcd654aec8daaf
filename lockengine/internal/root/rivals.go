package root

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// rival is an older session with other shares. It would keep some names in other directories, so
// both could grant them. The younger session yields those names until the older has gone.
type rival struct {
	name   string
	shares layout.Shares
	watch  session.Watch
}

// Objection says why this session must not serve a name, or is nil.
func (r *Root) Objection(name string) *fault.Error {
	for _, older := range r.rivals {
		theirs, _ := older.shares.Of(name)
		if ours, _ := r.layout.Shares.Of(name); ours != theirs {
			return fault.Errorf(fault.NoZooKeeper, "an older broker (ZooKeeper session %s) has another --share for %q, "+
				"so this one cannot serve that name until the older has gone", older.name, name)
		}
	}
	return nil
}

func (r *Root) findRivals(done func(error)) {
	dir := r.layout.Sessions()
	r.reader.Children(dir, func(children []string, err error) {
		var suspects []string
		for _, child := range children {
			// Sessions without shares all agree, so among them nothing needs reading.
			if strings.HasSuffix(child, layout.SharesSuffix) ||
				(len(r.layout.Shares) > 0 && !strings.Contains(child, ".") && !slices.Contains(children, child+layout.SharesSuffix)) {
				suspects = append(suspects, child)
			}
		}
		if err != nil || len(suspects) == 0 {
			done(err)
			return
		}
		r.reader.Get(r.layout.Session(r.s.ID()), func(self store.Node, err error) {
			loop.Each(suspects, func(child string, next func()) {
				r.reader.Get(dir+"/"+child, func(node store.Node, readErr error) {
					if err = cmp.Or(err, session.UnlessMissing(readErr)); readErr == nil && node.Stat.Czxid < self.Stat.Czxid {
						r.considerRival(child, node.Data)
					}
					next()
				})
			}, func() { done(err) })
		})
	})
}

func (r *Root) considerRival(child string, data []byte) {
	name, hasShares := strings.CutSuffix(child, layout.SharesSuffix)
	older := &rival{name: name}
	if hasShares {
		older.shares, _ = layout.Decode[layout.Shares](data)
	}
	if !slices.Equal(older.shares, r.layout.Shares) {
		r.rivals = append(r.rivals, older)
		r.watchRival(older)
	}
}

func (r *Root) watchRival(older *rival) {
	older.watch.OnData(r.reader, r.layout.Sessions()+"/"+older.name+layout.BellSuffix, func(_ store.Node, err error) {
		if errors.Is(err, store.ErrNoNode) {
			r.rivals = slices.DeleteFunc(r.rivals, func(other *rival) bool { return other == older })
		} else if err != nil {
			r.s.Retry(err, func() { r.watchRival(older) })
		}
	}, func(store.Event) { r.watchRival(older) })
}
