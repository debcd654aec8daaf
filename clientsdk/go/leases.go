package lockbroker

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/lockbroker/lockbroker/clientsdk/go/clock"
)

// now is the clock of all deadlines. It counts a suspend.
var now = clock.Now

// A suspend that is shorter than this only makes the timers that late.
const noticeableSuspend = 10 * time.Millisecond

// leases are a client's requests and leases that have not ended.
type leases struct {
	// onEmpty is called once the set has been closed and its last lease has ended.
	onEmpty func()
	// callsEnded is closed once the set has been, and has no calls.
	callsEnded chan struct{}

	mu       sync.Mutex
	live     map[*Lease]struct{}
	calls    int // for handles; they may have something to undo
	closed   bool
	watching bool
}

func (s *leases) add(lease *Lease) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return false
	}
	s.live[lease] = struct{}{}
	if !s.watching {
		s.watching = true
		s.watchForSuspend(time.Now(), now())
	}
	return true
}

func (s *leases) remove(lease *Lease) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.live, lease)
	s.checkEmpty()
}

func (s *leases) addCall() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.calls++
	}
	return !s.closed
}

func (s *leases) removeCall() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls--
	s.checkCalls()
}

func (s *leases) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.closed = true
		s.checkCalls()
	}
}

func (s *leases) checkCalls() {
	if s.closed && s.calls == 0 {
		close(s.callsEnded)
	}
	s.checkEmpty()
}

func (s *leases) checkEmpty() {
	if s.closed && len(s.live)+s.calls == 0 {
		s.onEmpty()
	}
}

func (s *leases) all() []*Lease {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.live))
}

// watchForSuspend wakes every lease after a suspend, which Go's timers do not count. That is
// cheaper than to keep each lease's own timer short.
func (s *leases) watchForSuspend(awakeSince time.Time, since time.Duration) {
	time.AfterFunc(clock.MaxSleep, func() {
		awakeAt, at := time.Now(), now()
		if at-since-awakeAt.Sub(awakeSince) > noticeableSuspend {
			for _, lease := range s.all() {
				lease.onTimer()
			}
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.watching = len(s.live) > 0; s.watching {
			s.watchForSuspend(awakeAt, at)
		}
	})
}
