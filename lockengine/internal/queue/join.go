package queue

import (
	"errors"
	"math"
	"path"

	"github.com/lockbroker/lockbroker/lockengine/internal/commit"
	"github.com/lockbroker/lockbroker/lockengine/internal/count"
	"github.com/lockbroker/lockbroker/lockengine/internal/fault"
	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// ErrGateTaken breaks the claim of an unfair turn that has lost the race for the gate.
var ErrGateTaken = fault.Errorf(fault.Busy, "the race for the gate was lost")

// Join creates the claim's znodes at the back of their queues.
func (c *Claim) Join() {
	if c.state != outside {
		return
	}
	class := commit.Sure
	for _, p := range c.places {
		if p.q.renewal != nil {
			p.q.renewal.park(c)
			return
		}
		if !p.q.sureToExist() || p.Kind.Class == layout.RacedTurn {
			class = commit.Guess
		}
	}
	c.write(class, &joinWrite{c: c})
}

// joining is the last Multi with a join in a queue, and its next index for a token.
type joining struct {
	batch     *commit.Batch
	nextIndex int64
}

type joinWrite struct {
	c     *Claim
	steps []joinStep
}

// joinStep says how one place's queue will be learned, and where its results are.
type joinStep struct {
	madeDir bool
	// follows means that an earlier join of this Multi is in the same queue.
	follows bool
	// dir is -1 if the directory's children are not counted.
	create, dir int
}

func (w *joinWrite) Build(b *commit.Batch) {
	if w.steps = w.steps[:0]; w.c.state != outside || !w.c.reserve(b) {
		return
	}
	for _, p := range w.c.places {
		q, dir := p.q, p.q.dir
		step := joinStep{follows: q.joining.batch == b, dir: -1}
		if !step.follows {
			q.joining = joining{batch: b}
			if step.madeDir = !q.directory.exists; step.madeDir {
				b.Add(store.Op{Kind: store.Create, Path: dir.Path})
			}
		}
		// A resume that found its earlier znode gone must not carry that one's token over.
		p.index, p.token, p.since = q.joining.nextIndex, 0, 0
		if q.joining.nextIndex++; p.Kind.IsTurn() {
			q.joining.nextIndex += layout.TurnTokens - 1
		}
		if p.Kind.Class == layout.RacedTurn {
			b.Add(store.Op{Kind: store.Create, Path: dir.Child(layout.Gate), Data: []byte(p.ID), Ephemeral: true})
		}
		step.create = b.Add(sequential(dir.Child(p.Prefix(dir.Shared())), p.data(w.c.record)))
		if dir.Shared() {
			b.Add(sequential(dir.Child(p.TwinPrefix()), p.data(w.c.record)))
		} else if !step.follows && !step.madeDir {
			// This changes nothing, but its result counts the directory's children.
			step.dir = b.Add(store.Op{Kind: store.SetData, Path: dir.Path, Version: store.AnyVersion})
		}
		w.steps = append(w.steps, step)
	}
}

func sequential(prefix string, data []byte) store.Op {
	return store.Op{Kind: store.Create, Path: prefix, Data: data, Ephemeral: true, Sequential: true}
}

func (w *joinWrite) Committed(multi store.Stat, results []store.Result) {
	c := w.c
	for i, step := range w.steps {
		c.places[i].created(multi, step, results)
	}
	if c.state == outside && len(w.steps) > 0 {
		c.become(placed)
		c.t.s.Soon(c.owner.Placed)
	}
	if c.state == rejoining {
		c.standAll(leaving)
	}
	c.written()
}

func (p *Place) created(multi store.Stat, step joinStep, results []store.Result) {
	q, c, at := p.q, p.claim, results[step.create].Path
	q.joining = joining{}
	p.czxid, p.since = multi.Mzxid, multi.Mtime
	p.token = c.t.root.Format().Token(multi.Mzxid) + p.index
	if at == "" { // the reply was lost, and the znode has gone since
		if q.dir.Shared() {
			twinSeq, _ := layout.SeqOf(results[step.create+1].Path)
			p.Seq = max(twinSeq-1, 0)
		}
		q.joinedBlind()
		p.become(vanished)
		c.broke(fault.ErrVanished)
		return
	}
	p.Name = at[len(q.dir.Path)+1:]
	p.Seq, _ = layout.SeqOf(at)
	p.enter(c.standingOfNewcomer(waiting))
	switch {
	case q.dir.Shared():
		if p.Seq >= math.MaxInt32-1 {
			c.broke(fault.Errorf(fault.KindMismatch, "%s has run out of sequence numbers: delete it while it is empty", q.dir.Path))
		}
	case !p.IsPlace(false):
		if q.startRenewal(); c.state == outside {
			c.become(rejoining)
		}
	case step.madeDir:
		q.directory.made, q.directory.version = true, 0
		p.joinedAlone(multi.Mzxid, count.JoinedNewDirectory)
	case step.follows:
		p.joinedInStep()
	default:
		if q.directory.version++; q.directory.version != results[step.dir].Stat.Version {
			q.Meet()
		}
		p.joinedAndCounted(results[step.dir].Stat)
	}
}

// standingOfNewcomer is wanted, unless the claim has ended while its write was in flight.
func (c *Claim) standingOfNewcomer(wanted standing) standing {
	if c.state != outside {
		return leaving
	}
	return wanted
}

func (w *joinWrite) Refused(op store.Op, err error) bool {
	c := w.c
	q := c.placeAt(op.Path).q
	missing, exists := errors.Is(err, store.ErrNoNode), errors.Is(err, store.ErrNodeExists)
	switch {
	case exists && op.Path == q.dir.Path:
		q.directory.exists, q.directory.met = true, true
		return true
	case exists && op.Path == q.dir.Child(layout.Gate):
		c.broke(ErrGateTaken)
	case missing && q.dir.Shared():
		q.makeSharedDir(c.joinUnless)
	case missing && op.Kind == store.Create && op.Path == q.dir.Path:
		c.t.s.MakePath(path.Dir(op.Path), nil, func(err error) { c.joinUnless(fault.Refusal(err)) })
	case missing:
		q.directory.exists = false
		return true
	default:
		c.broke(fault.Refusal(err))
	}
	c.written()
	return false
}

func (c *Claim) joinUnless(err *fault.Error) {
	if err != nil {
		c.broke(err)
		return
	}
	c.Join()
}
