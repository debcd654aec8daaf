package commit

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/loop"
	"github.com/lockbroker/lockbroker/lockengine/store"
)

// lane is the writes that share a Multi, and that Multi's fence.
type lane struct {
	c         *Committer
	fencePath string
	version   int32
	// first has urgent writes and those that go again.
	first, rest []Write
	lastSize    int
	// cutAt, if above zero, limits the writes of the next Multi.
	cutAt int
	// firstOnly keeps new work out of the next Multi.
	firstOnly bool
	doubt     doubt
}

func (l *lane) add(w Write, class Class) {
	switch {
	case class == Urgent:
		l.first = append(l.first, w)
	case class == Sure || !l.doubt.wary():
		l.enqueue(w)
	default:
		l.checkFirst(w)
	}
}

// dated is a write of the Foreign lane.
type dated struct {
	Write
	due loop.Time
}

func dueOf(w Write) loop.Time {
	if d, is := w.(*dated); is {
		return d.due
	}
	return 0
}

func (l *lane) enqueue(w Write) {
	at, due := len(l.rest), dueOf(w)
	if at > 0 && dueOf(l.rest[at-1]) > due {
		at = sort.Search(at, func(i int) bool { return dueOf(l.rest[i]) > due })
	}
	l.rest = slices.Insert(l.rest, at, w)
}

func (l *lane) size() int { return len(l.first) + len(l.rest) + l.doubt.reading }

func (l *lane) ready() bool { return len(l.first)+len(l.rest) > 0 && !l.doubt.paused }

func (l *lane) fence(data []byte) store.Op {
	return store.Op{Kind: store.SetData, Path: l.fencePath, Data: data, Version: l.version}
}

// send returns the number of writes in its Multi.
func (l *lane) send() int {
	b, room := l.newBatch(l.lastSize+4), l.c.roomInMulti()
	for most := cmp.Or(l.cutAt, l.c.config.MaxWrites); l.ready() && len(b.writes) < most && b.bytes < room && l.doubt.admits(len(b.writes)+1); {
		from := &l.first
		if len(l.first) == 0 && l.firstOnly {
			break
		} else if len(l.first) == 0 {
			from = &l.rest
		}
		w := (*from)[0]
		(*from)[0], *from = nil, (*from)[1:]
		b.build(w)
	}
	l.cutAt, l.firstOnly, l.lastSize = 0, false, len(b.ops)
	l.c.s.Once(b.ops, func(results []store.Result, err error) {
		if refusal, refused := errors.AsType[*store.OpError](err); refused {
			l.refuse(b, refusal)
		} else if err != nil {
			l.recover(b, err)
		} else {
			l.c.answered()
			l.commit(b, results)
		}
	})
	return len(b.writes)
}

func (l *lane) commit(b *Batch, results []store.Result) {
	multi := results[0].Stat
	if multi.Mzxid > l.c.maxZxid {
		l.c.s.Lose("ZooKeeper's epoch is too high to make fencing tokens from")
		return
	}
	l.version, l.c.lastZxid = multi.Version, max(l.c.lastZxid, multi.Mzxid)
	l.c.wallOffset = time.Duration(multi.Mtime)*time.Millisecond - l.c.s.Now()
	l.c.config.Committed(multi)
	l.doubt.committed(len(b.writes))
	for i, w := range b.writes {
		w.Committed(multi, results[b.start(i):b.ends[i]])
	}
	l.c.settled()
}

// again puts writes back at the head of the lane.
func (l *lane) again(writes []Write) {
	l.first = slices.Concat(writes, l.first)
	l.c.wake()
}
