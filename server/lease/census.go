package lease

import (
	"container/list"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/loop"
)

// census has the requests that hold or wait, with or without a stream.
type census struct{ waiters, holders roll }

// roll is streams in the order in which they began to wait, or to hold.
type roll struct {
	// lasting have passed the threshold, and are older than all of recent. Campaigns are meant to last.
	lasting, recent, campaigns list.List
	threshold                  time.Duration
	alarm                      loop.Alarm
}

// entry is a stream's place in a roll.
type entry struct {
	list    *list.List
	element *list.Element
}

func (c *census) rollOf(s *Stream) *roll {
	switch s.state {
	case waiting:
		return &c.waiters
	case holding:
		return &c.holders
	default:
		return nil
	}
}

func (c *census) enter(s *Stream) {
	switch r := c.rollOf(s); {
	case r == nil:
	case s.campaign:
		s.enlist(&r.campaigns)
	default:
		if s.enlist(&r.recent); !r.alarm.IsSet() {
			r.alarm.Set(s.m.loop, r.threshold, func() { s.m.reportLasting(r) })
		}
	}
}

// enlist moves the stream to the end of a list, or out of all if that is nil.
func (s *Stream) enlist(in *list.List) {
	if s.entry.list != nil {
		s.entry.list.Remove(s.entry.element)
	}
	if s.entry = (entry{list: in}); in != nil {
		s.entry.element = in.PushBack(s)
	}
}

func (r *roll) len() int { return r.lasting.Len() + r.recent.Len() + r.campaigns.Len() }

func (r *roll) all() []*Stream { return streamsOf(&r.lasting, &r.recent, &r.campaigns) }

func (r *roll) oldest(now loop.Time) time.Duration {
	for _, l := range [...]*list.List{&r.lasting, &r.recent} {
		if l.Len() > 0 {
			return now - streamAt(l.Front()).progress.since
		}
	}
	return 0
}

func streamAt(e *list.Element) *Stream {
	return e.Value.(*Stream) //nolint:forcetypeassert // the lists hold nothing else
}

func streamsOf(lists ...*list.List) (streams []*Stream) {
	for _, l := range lists {
		for e := l.Front(); e != nil; e = e.Next() {
			streams = append(streams, streamAt(e))
		}
	}
	return streams
}

// Count returns how many requests hold and how many wait.
func (m *Manager) Count() (holders, waiters int) {
	return m.census.holders.len(), m.census.waiters.len()
}

// Oldest returns the longest present hold and wait on this broker, campaigns apart.
func (m *Manager) Oldest() (hold, wait time.Duration) {
	return m.census.holders.oldest(m.loop.Now()), m.census.waiters.oldest(m.loop.Now())
}
