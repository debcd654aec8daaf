package durable

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockbroker/lockbroker/lockengine/loop"
)

const (
	sampleGap = 100 * time.Millisecond
	// maxSamples covers two hours of a busy broker, and a day of an idle one. Older ones are thinned.
	maxSamples = 1 << 16
)

// history turns ZooKeeper's order of transactions into this broker's time, with no wall clock: a
// transaction was committed before the broker first saw it, or any later one. So one read shows for how
// long a znode has certainly been unchanged, as if the broker had watched it all along.
//
// A stamp is a zxid as a token, which goes on rising when ZooKeeper is rebuilt.
type history struct {
	samples []sample
	// wall is ZooKeeper's own clock at wallAt. It serves maximum holds, and shortens no promise.
	wall   time.Duration
	wallAt loop.Time
}

type sample struct {
	stamp int64
	at    loop.Time
}

// saw takes a transaction that is known by now to have been committed.
func (h *history) saw(stamp int64, now loop.Time) {
	if n := len(h.samples); n > 0 && (stamp <= h.samples[n-1].stamp || now-h.samples[n-1].at < sampleGap) {
		return
	}
	if h.samples = append(h.samples, sample{stamp, now}); len(h.samples) == maxSamples {
		kept := h.samples[:0]
		for i, s := range h.samples {
			if i%2 == 0 || i >= maxSamples/2 {
				kept = append(kept, s)
			}
		}
		h.samples = kept
	}
}

// committedBy returns a time by which a transaction that has just been read was committed.
func (h *history) committedBy(stamp int64, now loop.Time) loop.Time {
	at, _ := slices.BinarySearchFunc(h.samples, stamp, func(s sample, stamp int64) int { return cmp.Compare(s.stamp, stamp) })
	if at == len(h.samples) {
		h.saw(stamp, now)
		return now
	}
	return h.samples[at].at
}
