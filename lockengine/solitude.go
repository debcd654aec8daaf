package lockengine

import "github.com/lockbroker/lockbroker/lockengine/store"

// DefaultSoloRun is about where the joins that a watch makes cheaper have paid for the watch.
const DefaultSoloRun = 6

// solitude spares the setData in a join, for a name that this session takes over and over with
// nobody else around.
//
// If our last znode was alone in the directory and the new one has the very next number, then nobody
// has joined in between. That holds only within one directory, as numbers start again in a new one.
// So the directory is watched: ZooKeeper tells of its deletion before it answers any later write.
type solitude struct {
	// run counts the joins in a row that were alone in the directory made by czxid.
	run     int
	czxid   int64
	nextSeq int64
	watch   watch
	// watched is set once the watch is known to be on that very directory.
	watched bool
}

// expectsSolitude reports whether a join is likely to be alone, and could tell so by its number.
func (q *queue) expectsSolitude() bool { return q.solitude.watched && len(q.entries) == 0 }

// provesSolitude reports whether e, which expected to be alone, is.
func (q *queue) provesSolitude(e *entry) bool {
	return q.solitude.watched && e.Seq == q.solitude.nextSeq+int64(gatesOf(e))
}

// noteSolitude takes a join that was alone in the directory made by czxid.
func (q *queue) noteSolitude(e *entry, czxid int64) {
	alone := &q.solitude
	if czxid != alone.czxid {
		alone.end()
	}
	alone.czxid, alone.nextSeq = czxid, e.Seq+1
	if alone.run++; alone.run < q.s.engine.config.SoloRun || alone.watch.active() {
		return
	}
	alone.watch.onData(q.s, q.dir.Path, func(dir store.Node, err error) {
		if alone.watched = err == nil && dir.Stat.Czxid == alone.czxid; !alone.watched {
			alone.end()
		}
	}, func(store.Event) { alone.end() })
}

func (alone *solitude) end() {
	alone.watch.stop()
	*alone = solitude{}
}
