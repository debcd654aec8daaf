package lockengine

import (
	"errors"
	"math"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// errRaceLost tells an unfair contender that another broker has the gate.
var errRaceLost = Errorf(Busy, "the race for the gate was lost")

// join creates the claim's znodes at the back of their queues.
func (c *claim) join() {
	if c.state != outside {
		return
	}
	for _, e := range c.entries {
		if e.q.renewal != nil {
			e.q.renewal.park(c)
			return
		}
	}
	r, fair := c.user.(*Request)
	c.unhurried = fair && !r.overdue && c.entries[0].q.hasBacklog()
	c.write(&joinWrite{c: c})
}

// backlog is how many znodes keep a moving queue busy for as long as a Multi takes.
const backlog = 24

// hasBacklog reports whether a newcomer would have to wait anyway. Some of the view may be released
// znodes, whose deletions are among the pending writes.
func (q *queue) hasBacklog() bool {
	return q.positions.moving(q.s.loop.Now()) && len(q.entries) >= backlog+len(q.s.lane.pending)/2
}

type joinWrite struct {
	c *claim
	// built says, for each entry, how its queue will be learned and where its results are.
	built []builtJoin
}

type builtJoin struct {
	madeDir bool
	// follows means that an earlier join of this Multi is in the same queue.
	follows bool
	// dir is -1 if the directory's children are not counted.
	create, dir int
}

func (w *joinWrite) build(b *batch) {
	w.built = w.built[:0]
	if w.c.state != outside {
		return
	}
	base := len(b.ops)
	for _, e := range w.c.entries {
		q := e.q
		built := builtJoin{follows: q.joinedIn == b, dir: -1}
		if !built.follows {
			q.joinedIn, q.nextIndex = b, 0
			if built.madeDir = !q.dirExists; built.madeDir {
				b.add(store.Op{Kind: store.Create, Path: q.dir.Path})
			}
		}
		// A resume that found its earlier znode gone must not carry that one's token over.
		e.index, e.token, e.since = q.nextIndex, 0, 0
		if q.nextIndex++; e.Kind.IsTurn() {
			q.nextIndex += layout.TurnTokens - 1
		}
		if e.Kind.Class == layout.RacedTurn {
			b.add(store.Op{Kind: store.Create, Path: q.gatePath(), Data: []byte(e.ID), Ephemeral: true})
		}
		built.create = len(b.ops) - base
		b.add(sequential(q.dir.Path+"/"+e.Prefix(q.dir.Shared()), w.c.data(e)))
		if q.dir.Shared() {
			b.add(sequential(q.dir.Path+"/"+e.TwinPrefix(), w.c.data(e)))
		} else if !built.follows && !built.madeDir && !q.expectsSolitude() {
			// This changes nothing, but its result counts the directory's children.
			built.dir = len(b.ops) - base
			b.add(store.Op{Kind: store.SetData, Path: q.dir.Path, Version: store.AnyVersion})
		}
		w.built = append(w.built, built)
	}
}

func sequential(prefix string, data []byte) store.Op {
	return store.Op{Kind: store.Create, Path: prefix, Data: data, Ephemeral: true, Sequential: true}
}

func (w *joinWrite) committed(zxid int64, results []store.Result) {
	c := w.c
	var trouble *Error
	exhausted := false
	for i, built := range w.built {
		e, q := c.entries[i], c.entries[i].q
		q.dirExists, q.joinedIn = true, nil
		path := results[built.create].Path
		if path == "" {
			q.tail, e.stranded, trouble = nil, true, errVanished
			if q.dir.Shared() {
				twinSeq, _ := layout.SeqOf(results[built.create+1].Path)
				e.Seq = max(twinSeq-1, 0)
			}
			continue
		}
		e.Name = path[len(q.dir.Path)+1:]
		e.Seq, _ = layout.SeqOf(path)
		e.token = layout.Record{Index: e.index}.FirstToken(zxid)
		q.insert(e)
		q.positions.untold = true
		switch {
		case q.dir.Shared():
			if e.Seq >= math.MaxInt32-1 {
				trouble = Errorf(KindMismatch, "%s has run out of sequence numbers: delete it while it is empty", q.dir.Path)
			}
		case e.Seq >= renewalSeq:
			exhausted = true
			q.startRenewal()
		case built.madeDir:
			q.joinedAlone(e, zxid)
		case built.follows:
			q.joinedBehind(e, q.continuesTail(e))
		case built.dir >= 0:
			q.joinedAndCounted(e, results[built.dir].Stat)
		case q.provesSolitude(e):
			q.joinedAlone(e, q.solitude.czxid)
		default: // it expected to be alone, and only a listing can tell who else has come
			q.joinedBehind(e, false)
		}
	}
	if c.state == outside && len(w.built) > 0 {
		if exhausted && trouble == nil {
			c.state, c.rejoin = leaving, true
		} else if c.state = placed; trouble != nil {
			c.broke(trouble)
		} else {
			defer c.user.claimPlaced(c)
		}
	}
	c.written()
}

// joinedAndCounted works out, without a read, whether the view has every znode ahead of a new one.
// dir is the directory just after the create.
func (q *queue) joinedAndCounted(e *entry, dir store.Stat) {
	if int(dir.NumChildren) == 1+gatesOf(e) {
		q.joinedAlone(e, dir.Czxid)
		return
	}
	q.joinedBehind(e, q.continuesTail(e) && dir.Czxid == q.tailDir && int(dir.NumChildren) == len(q.entries)+q.gates)
	q.tailDir = dir.Czxid
}

// continuesTail reports whether no number was skipped since our last znode. Within one directory,
// that means that nobody else has joined or resumed.
func (q *queue) continuesTail(e *entry) bool {
	return q.tail != nil && q.tail.seen && e.Seq == q.tail.Seq+1+int64(gatesOf(e))
}

// joinedAlone takes the only znode in the directory made by czxid.
func (q *queue) joinedAlone(e *entry, czxid int64) {
	// Any znode of our own that the view still has was resumed or deleted, as a listing will show.
	q.dropAhead(e)
	e.seen, q.tail, q.tailDir = q.entries[0] == e, e, czxid
	q.noteSolitude(e, czxid)
}

func (q *queue) joinedBehind(e *entry, seen bool) {
	e.seen, q.tail = seen, e
	q.solitude.end()
}

func (w *joinWrite) refused(op store.Op, err error) bool {
	c := w.c
	q := c.entryAt(op.Path).q
	missing, exists := errors.Is(err, store.ErrNoNode), errors.Is(err, store.ErrNodeExists)
	switch {
	case exists && op.Path == q.dir.Path:
		q.dirExists = true
		return true
	case exists && op.Path == q.gatePath():
		c.broke(errRaceLost)
	case missing && q.dir.Shared():
		q.makeSharedDir(c.joinUnless)
	case missing && op.Path == q.dir.Path:
		bucket, _ := splitPath(op.Path)
		c.s.makePath(bucket, nil, func(err error) { c.joinUnless(refusalOf(err)) })
	case missing:
		q.dirExists = false
		return true
	default:
		c.broke(refusedBy(err))
	}
	c.written()
	return false
}

func (c *claim) joinUnless(err *Error) {
	if err != nil {
		c.broke(err)
		return
	}
	c.join()
}

func refusalOf(err error) *Error {
	if err == nil {
		return nil
	}
	return refusedBy(err)
}
