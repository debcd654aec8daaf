package lockengine

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/layout"
	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// A Multi is closed once it passes either size. One more write adds under 200 KiB, which keeps it
// well below the 1 MiB at which ZooKeeper drops the connection.
const (
	maxBatchWrites = layout.MaxIndex - layout.TurnTokens
	maxBatchBytes  = 256 << 10
	opOverhead     = 48
)

const unhurriedDelay = 3 * time.Millisecond

// write is one request's share of a Multi: all of its operations commit, or none.
type write interface {
	// build appends the operations. It is called anew for each Multi that the write is tried in.
	build(b *batch)
	// committed gets a result for each operation. After a lost reply the Stats are zero, and the
	// Path of a sequential znode that has gone since is empty.
	committed(zxid int64, results []store.Result)
	// refused says whether to try again after ZooKeeper refused op.
	refused(op store.Op, err error) (again bool)
}

// batch is one Multi. Its first operation sets the session's fence znode at a known version.
type batch struct {
	ops    []store.Op
	writes []write
	// ends[i] is the index after the last operation of writes[i].
	ends  []int
	bytes int
}

func (b *batch) add(op store.Op) {
	b.ops = append(b.ops, op)
	b.bytes += len(op.Path) + len(op.Data) + opOverhead
}

func (b *batch) start(i int) int {
	if i == 0 {
		return 1
	}
	return b.ends[i-1]
}

// lane is group commit: one Multi carries every write that gathered while the last was in flight.
type lane struct {
	s       *session
	pending []write
	// wanted asks for a Multi even without writes, as proof of the session.
	wanted bool
	busy   bool
	// version is the fence's.
	version  int32
	failures int
	lastSize int
	// cutAt, if above zero, limits the writes of the next Multi.
	cutAt  int
	onIdle []func()
	linger loop.Alarm
	// unhurried counts the pending writes that nobody waits for.
	unhurried int
	gathering gathering
}

func (l *lane) submit(w write) {
	l.pending = append(l.pending, w)
	l.touch()
}

// submitUnhurried is for a write that nobody is waiting for. It rides with the next Multi, or goes
// after a moment. Each Multi has a fixed cost, which in a busy queue would slow the hand-offs.
func (l *lane) submitUnhurried(w write) {
	l.pending = append(l.pending, w)
	l.unhurried++
	if !l.linger.IsSet() {
		l.linger.Set(l.s.loop, unhurriedDelay, l.touch)
	}
}

// touch makes sure that a Multi follows.
func (l *lane) touch() {
	l.wanted = true
	if !l.busy && l.s.registered && l.gather() {
		l.busy = true
		l.s.loop.Soon(l.flush)
	}
}

// barrier calls done after a write, so that later reads see all that was committed before now.
func (l *lane) barrier(done func()) { l.submit(barrier(done)) }

type barrier func()

func (barrier) build(*batch)                      {}
func (b barrier) committed(int64, []store.Result) { b() }
func (barrier) refused(store.Op, error) bool      { return true }

func (l *lane) whenIdle(task func()) {
	l.onIdle = append(l.onIdle, task)
	l.touch()
}

func (l *lane) flush() {
	if !l.s.connected || l.s.over {
		l.busy = false
		return
	}
	b := &batch{ops: make([]store.Op, 0, l.lastSize+4)}
	b.add(l.fence(nil))
	count, limit := 0, cmp.Or(l.cutAt, maxBatchWrites)
	for l.cutAt = 0; count < len(l.pending) && count < limit && b.bytes < maxBatchBytes; count++ {
		l.pending[count].build(b)
		b.ends = append(b.ends, len(b.ops))
	}
	b.writes, l.pending = l.pending[:count:count], slices.Clone(l.pending[count:])
	l.wanted, l.lastSize = len(l.pending) > 0, len(b.ops)
	awaited := max(count-l.unhurried, 0)
	l.unhurried = 0
	l.linger.Stop()

	sent := l.s.loop.Now()
	l.s.conn.Multi(b.ops, func(results []store.Result, err error) {
		var refusal *store.OpError
		switch {
		case err == nil:
			trip := roundTrip{sent: sent, answered: l.s.loop.Now()}
			l.expect(awaited, trip)
			l.s.wrote(trip)
			l.commit(b, results)
		case errors.As(err, &refusal):
			l.refuse(b, refusal)
		default:
			l.recover(b, err)
		}
	})
}

func (l *lane) fence(data []byte) store.Op {
	return store.Op{Kind: store.SetData, Path: l.s.path(), Data: data, Version: l.version}
}

func (l *lane) commit(b *batch, results []store.Result) {
	fence := results[0].Stat
	if fence.Mzxid > layout.MaxZxid {
		l.s.abandon("ZooKeeper's epoch is too high to make fencing tokens from")
		return
	}
	l.version, l.failures = fence.Version, 0
	for i, w := range b.writes {
		w.committed(fence.Mzxid, results[b.start(i):b.ends[i]])
	}
	l.resume(nil)
}

// resume puts writes back at the head of the lane and goes on.
func (l *lane) resume(again []write) {
	l.pending = slices.Insert(l.pending, 0, again...)
	l.busy = false
	if len(l.pending) == 0 {
		runAll(&l.onIdle)
	}
	if l.wanted || len(again) > 0 {
		l.touch()
	}
}
