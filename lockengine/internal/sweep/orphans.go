package sweep

import (
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/session"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

const (
	// OrphanPoll is how often a broker looks whether a session has ended.
	OrphanPoll = 10 * time.Second
	// orphanRescan bounds the life of a directory that every other way has missed.
	orphanRescan = 10 * time.Minute
	// orphanGrace lets living sessions sweep their own directories first.
	orphanGrace = 3 * linger
)

// Orphans deletes the directories that dead sessions left, and finds their durable leases. Only the
// broker with the lowest session scans, and only after a session has come or gone.
type Orphans struct {
	layout layout.Layout
	// ours says whether a znode under sessions is this broker's.
	ours func(child string) bool
	// known says whether this broker uses a name, and so will sweep it anyway.
	known func(name string) bool
	// durable takes a znode that may have lost the broker which followed it.
	durable  func(layout.Dir, layout.Znode)
	scanning *session.Session
	// scanned identifies the state of the sessions directory at the last complete scan.
	scanned   store.Stat
	scannedAt loop.Time
	outdated  bool
}

// NewOrphans returns a sweeper that has not scanned.
func NewOrphans(l layout.Layout, ours, known func(string) bool, durable func(layout.Dir, layout.Znode)) *Orphans {
	return &Orphans{layout: l, ours: ours, known: known, durable: durable}
}

// Rescan is for the end of one of this broker's sessions. A scan has left it the names that it knew.
func (o *Orphans) Rescan() { o.outdated = true }

// Poll scans through a session, if that is due. lastZxid is the session's latest write.
func (o *Orphans) Poll(s *session.Session, lastZxid int64) {
	if o.scanning != nil && o.scanning.State() != session.Over {
		return
	}
	o.scanning = s
	done, reader := func() { o.scanning = nil }, s.For(session.Chores)
	reader.Get(o.layout.Sessions(), func(dir store.Node, err error) {
		if err != nil || (dir.Stat == o.scanned && !o.outdated && s.Now()-o.scannedAt < orphanRescan) {
			done()
			return
		}
		reader.Children(o.layout.Sessions(), func(sessions []string, _ error) {
			if o.outdated = false; len(sessions) == 0 || !o.ours(slices.Min(sessions)) {
				done()
				return
			}
			s.Took(count.SweptOrphans)
			(&scan{Orphans: o, s: s, mark: max(lastZxid, dir.Stat.Pzxid), done: func() {
				o.scanned, o.scannedAt = dir.Stat, s.Now()
				done()
			}}).list(0)
		})
	})
}
