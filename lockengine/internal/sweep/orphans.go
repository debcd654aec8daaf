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
)

// Orphans deletes the directories that dead sessions left. Only the broker with the lowest session
// scans, and only after a session has come or gone.
type Orphans struct {
	layout layout.Layout
	// ours says whether a znode under sessions is this broker's.
	ours func(child string) bool
	// known says whether this broker uses a name, and so will sweep it anyway.
	known    func(name string) bool
	scanning *session.Session
	// scanned identifies the state of the sessions directory at the last complete scan.
	scanned   store.Stat
	scannedAt loop.Time
}

// NewOrphans returns a sweeper that has not scanned.
func NewOrphans(l layout.Layout, ours, known func(string) bool) *Orphans {
	return &Orphans{layout: l, ours: ours, known: known}
}

// Poll scans through a session, if that is due.
func (o *Orphans) Poll(s *session.Session) {
	if o.scanning != nil && o.scanning.State() != session.Over {
		return
	}
	o.scanning = s
	done, reader := func() { o.scanning = nil }, s.For(session.Chores)
	reader.Get(o.layout.Sessions(), func(dir store.Node, err error) {
		if err != nil || (dir.Stat == o.scanned && s.Now()-o.scannedAt < orphanRescan) {
			done()
			return
		}
		reader.Children(o.layout.Sessions(), func(sessions []string, _ error) {
			if len(sessions) == 0 || !o.ours(slices.Min(sessions)) {
				done()
				return
			}
			s.Took(count.SweptOrphans)
			o.scan(s, 0, func() {
				o.scanned, o.scannedAt = dir.Stat, s.Now()
				done()
			})
		})
	})
}

func (o *Orphans) scan(s *session.Session, bucket int, done func()) {
	if bucket == layout.Buckets {
		done()
		return
	}
	path := o.layout.Bucket(bucket)
	s.For(session.Chores).Children(path, func(segments []string, _ error) {
		var dirs []string
		for _, segment := range segments {
			if name, ok := layout.NameOf(segment); !ok || !o.known(name) {
				dirs = append(dirs, path+"/"+segment)
			}
		}
		deleteEmpty(s, dirs, func() { o.scan(s, bucket+1, done) })
	})
}
