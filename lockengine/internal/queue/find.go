package queue

import (
	"cmp"
	"errors"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// Found is the znode that an earlier stream of a request left in a queue.
type Found struct {
	Earlier
	Record layout.Record
}

// Find reads the latest znode with an id, or gives nil. It gives up in silence once it is not wanted.
func (q *Queue) Find(id string, wanted func() bool, done func(*Found, error)) {
	q.AfterBarrierAndListing(func(err error) {
		if !wanted() {
			return
		}
		z, listed := q.latestByID()[id]
		if err != nil || !listed {
			done(nil, err)
			return
		}
		ahead := q.ahead(z)
		crowded := ahead.Unlike > 0 || (ahead.Alike > 0 && z.Kind.Capacity() == 1)
		q.reader().While(wanted).Get(q.dir.Child(z.Name), func(node store.Node, err error) {
			if errors.Is(err, store.ErrNoNode) {
				q.Find(id, wanted, done)
				return
			}
			record, _ := layout.Decode[layout.Record](node.Data) // a spoilt record has no seal to match
			done(&Found{Record: record, Earlier: Earlier{
				Znode: z, Version: node.Stat.Version, Crowded: crowded, Granted: record.Granted,
				Token: q.t.root.Format().FirstToken(record, node.Stat.Czxid), Since: cmp.Or(record.Since, node.Stat.Ctime),
			}}, err)
		})
	})
}

func (q *Queue) latestByID() map[string]layout.Znode {
	if q.listing.byID == nil {
		q.listing.byID = map[string]layout.Znode{}
		for p := range q.view.all() {
			if latest, found := q.listing.byID[p.ID]; p.IsPlace(q.dir.Shared()) && (!found || p.Attempt > latest.Attempt) {
				q.listing.byID[p.ID] = p.Znode
			}
		}
	}
	return q.listing.byID
}
